find_package(Threads REQUIRED)
find_package(absl QUIET)
if(NOT absl_FOUND)
  message(FATAL_ERROR "Abseil was not found, so the build's packages are probably missing. Run "
                      "tools/setup in a clone, or install a wheel; see docs/install.md")
endif()
find_package(fmt REQUIRED)
set(common_libraries absl::status absl::statusor absl::inlined_vector absl::flat_hash_map
  absl::flat_hash_set absl::function_ref absl::algorithm_container absl::strings absl::time fmt::fmt
  Threads::Threads)
find_package(simdjson REQUIRED)
find_package(cereal REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
# Part of glibc, but a library of its own in a conda environment.
find_package(Iconv REQUIRED)

include(ProtobufSchemas)

find_package(PkgConfig REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(archive REQUIRED IMPORTED_TARGET libarchive)
if(COMMREPLAY_STATIC_LIBARCHIVE)
  set(static_libraries "")
  foreach(name archive crypto lzma bz2 z)
    find_library(${name}_static lib${name}.a REQUIRED)
    list(APPEND static_libraries "${${name}_static}")
  endforeach()
  set_target_properties(PkgConfig::archive PROPERTIES
    INTERFACE_LINK_LIBRARIES "${static_libraries};PkgConfig::zstd;Iconv::Iconv;${CMAKE_DL_LIBS}"
    INTERFACE_LINK_OPTIONS "LINKER:--exclude-libs,ALL")
endif()
pkg_check_modules(elf REQUIRED IMPORTED_TARGET libelf)

# Only the header is needed, since Open MPI is opened at run time. Its C interface is the same in
# releases 4 and 5.
find_package(MPI REQUIRED COMPONENTS C)
set_property(TARGET MPI::MPI_C APPEND PROPERTY
  INTERFACE_COMPILE_DEFINITIONS OMPI_SKIP_MPICXX)
add_library(mpi_headers INTERFACE IMPORTED)
target_include_directories(mpi_headers INTERFACE ${MPI_C_INCLUDE_DIRS})
target_compile_definitions(mpi_headers INTERFACE OMPI_SKIP_MPICXX)
