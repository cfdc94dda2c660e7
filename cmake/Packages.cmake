# `cpack --config build/CPackConfig.cmake` writes the packages to build/packages.

set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_PACKAGE_FILE_NAME "commreplay-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_CONTACT "The commreplay maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Replays the communication of a distributed PyTorch job")
set(CPACK_PACKAGE_DESCRIPTION "\
Reads the traces of a job, runs its communication again on NCCL or Open MPI,
and sets the new times beside the recorded ones.")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR "")

set(CPACK_GENERATOR TGZ)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/Bundle.cmake")
# A .deb can depend only on libraries that came from Debian packages.
if(EXISTS /etc/debian_version AND absl_DIR MATCHES "^(/usr)?/lib/")
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# For Open MPI and its mpirun. The driver and NCCL are opened at run time, and are the user's choice.
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
# For programs that link the libraries.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "pkg-config, libabsl-dev, libarchive-dev, libelf-dev, libfmt-dev, \
libisal-dev, libprotobuf-dev, libsimdjson-dev, libtomlplusplus-dev, libzstd-dev")

include(CPack)
