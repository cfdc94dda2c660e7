find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 11)
  # Recent releases declare fmt::format in fmt/core.h only on request.
  set(fmt_definitions FMT_DEPRECATED_HEAVY_CORE)
  add_compile_definitions(${fmt_definitions})
endif()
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

# The C interface alone, so that one binary runs on Open MPI 4 and 5.
find_package(MPI REQUIRED COMPONENTS C)
