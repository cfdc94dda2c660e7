# What `cmake --install` and the packages hold. No installed file names the prefix, so the tree can
# be moved. See docs/install.md.

# Not a folder for the architecture: the program looks for the tuner plugin in ../lib.
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Libraries, relative to the prefix")
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# An MPI from a module, or a conda environment, is then found without LD_LIBRARY_PATH.
# The same path in the build folder avoids CMake's padding, which stands for the current folder.
set_target_properties(commreplay PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS commreplay RUNTIME DESTINATION bin)
install(TARGETS nccl-tuner-commreplay LIBRARY DESTINATION lib)

# The man page and the bash completion, which the build writes.
install(DIRECTORY "${PROJECT_BINARY_DIR}/share/" DESTINATION "${CMAKE_INSTALL_DATADIR}" OPTIONAL)
install(DIRECTORY sample_traces examples DESTINATION "${CMAKE_INSTALL_DATADIR}/commreplay"
  USE_SOURCE_PERMISSIONS PATTERN "*.py" EXCLUDE PATTERN __pycache__ EXCLUDE)
install(DIRECTORY schemas DESTINATION "${CMAKE_INSTALL_DATADIR}/commreplay" OPTIONAL)
install(DIRECTORY docs DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(FILES README.md CHANGELOG.md LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}")
# The manual links to these.
foreach(folder sample_traces schemas)
  install(FILES ${folder}/README.md DESTINATION "${CMAKE_INSTALL_DOCDIR}/${folder}")
endforeach()

# The libraries and headers have general names, so they get folders of their own.
set(header_folder "${CMAKE_INSTALL_INCLUDEDIR}/commreplay")
install(TARGETS trace_schema replay EXPORT commreplay
  ARCHIVE DESTINATION "${CMAKE_INSTALL_LIBDIR}/commreplay"
  INCLUDES DESTINATION "${header_folder}")
install(CODE "
  include(\"${CMAKE_CURRENT_LIST_DIR}/PublicHeaders.cmake\")
  commreplay_install_headers(\"${PROJECT_SOURCE_DIR}\" \"${header_folder}\")")
target_compile_features(trace_schema INTERFACE "$<INSTALL_INTERFACE:cxx_std_20>")

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/commreplay")
set(package_files "${PROJECT_BINARY_DIR}/package-files")
install(EXPORT commreplay NAMESPACE commreplay:: FILE commreplayTargets.cmake
  DESTINATION "${package_folder}")
configure_file(cmake/commreplayConfig.cmake.in "${package_files}/commreplayConfig.cmake" @ONLY)
write_basic_package_version_file("${package_files}/commreplayConfigVersion.cmake"
  COMPATIBILITY AnyNewerVersion)
install(DIRECTORY "${package_files}/" DESTINATION "${package_folder}")
