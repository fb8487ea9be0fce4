add_executable(bench_mixture mixture.cpp)
target_link_libraries(bench_mixture PRIVATE ilk::ilk)
target_compile_options(bench_mixture PRIVATE -march=native -fno-math-errno -fno-trapping-math)
