# Installs the headers and the package that find_package(ilk) reads.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/ilk)

install(DIRECTORY cpp/include/ilk TYPE INCLUDE)
if(ILK_FETCHED_EIGEN)
  install(DIRECTORY ${ILK_FETCHED_EIGEN}/Eigen DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ilk/third_party)
endif()
install(TARGETS ilk EXPORT ilkTargets)
install(EXPORT ilkTargets NAMESPACE ilk:: DESTINATION ${package_dir})

configure_package_config_file(cmake/ilkConfig.cmake.in ilkConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(ilkConfigVersion.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/ilkConfig.cmake ${PROJECT_BINARY_DIR}/ilkConfigVersion.cmake
  DESTINATION ${package_dir})
