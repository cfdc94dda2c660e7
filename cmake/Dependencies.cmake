find_package(Threads REQUIRED)
find_package(absl REQUIRED)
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
pkg_check_modules(elf REQUIRED IMPORTED_TARGET libelf)

# The C interface alone, so that one binary runs on Open MPI 4 and 5.
find_package(MPI REQUIRED COMPONENTS C)
set_property(TARGET MPI::MPI_C APPEND PROPERTY
  INTERFACE_COMPILE_DEFINITIONS OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
