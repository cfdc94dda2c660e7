# What `cmake --install` and the packages hold. No installed file names the prefix, so the tree can
# be moved. See docs/install.md.

# Not a folder for the architecture: the program looks for the tuner plugin in ../lib.
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Libraries, relative to the prefix")
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# An MPI from a module, or a conda environment, is then found without LD_LIBRARY_PATH. A system's
# own is found in any case. The same path in the build folder avoids CMake's padding, which stands
# for the current folder.
list(GET MPI_C_LIBRARIES 0 mpi_library)
file(REAL_PATH "${mpi_library}" mpi_library)
get_filename_component(mpi_folder "${mpi_library}" DIRECTORY)
list(REMOVE_ITEM mpi_folder ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
set_target_properties(commreplay PROPERTIES
  INSTALL_RPATH "${mpi_folder}" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)

# The wheel has the component `program` alone.
install(TARGETS commreplay RUNTIME DESTINATION bin COMPONENT program)
install(TARGETS nccl-tuner-commreplay LIBRARY DESTINATION lib COMPONENT program)
install(DIRECTORY sample_traces DESTINATION "${CMAKE_INSTALL_DATADIR}/commreplay" COMPONENT program
  PATTERN "*.py" EXCLUDE PATTERN __pycache__ EXCLUDE)
set(COMMREPLAY_LICENCES "" CACHE PATH "A folder with the licences of the libraries that are bundled")
if(COMMREPLAY_LICENCES)
  install(DIRECTORY "${COMMREPLAY_LICENCES}/" DESTINATION "${CMAKE_INSTALL_DOCDIR}/licences"
    COMPONENT program)
endif()
if(SKBUILD)
  install(CODE "
    include(\"${CMAKE_CURRENT_LIST_DIR}/Bundle.cmake\")
    commreplay_bundle(\"\${CMAKE_INSTALL_PREFIX}\")" COMPONENT program)
endif()

# The man page and the bash completion, which the build writes.
foreach(folder man bash-completion)
  install(DIRECTORY "${PROJECT_BINARY_DIR}/share/${folder}" DESTINATION "${CMAKE_INSTALL_DATADIR}"
    OPTIONAL)
endforeach()
install(DIRECTORY examples DESTINATION "${CMAKE_INSTALL_DATADIR}/commreplay"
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
