# A project of its own, built against an installed ilk.
cmake_minimum_required(VERSION 3.21)
project(ilk_examples LANGUAGES CXX)

find_package(ilk 0.1 REQUIRED)

add_executable(cluster cluster.cpp)
target_link_libraries(cluster PRIVATE ilk::ilk)

enable_testing()
add_test(NAME cluster COMMAND cluster)
set_tests_properties(cluster PROPERTIES PASS_REGULAR_EXPRESSION "^3 clusters.*novelty 1")
