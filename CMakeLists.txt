cmake_minimum_required(VERSION 3.22)
project(commreplay VERSION 0.1.0 LANGUAGES C CXX)

option(COMMREPLAY_TESTS "Build the tests and benchmarks" OFF)
option(COMMREPLAY_WERROR "Treat warnings as errors" OFF)
# The shared one brings libxml2 and OpenSSL into the process, where a site's MPI has its own.
option(COMMREPLAY_STATIC_LIBARCHIVE "Link libarchive and what it needs statically" OFF)
option(COMMREPLAY_UNITY "Compile the sources of a layer together" ON)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(CompilerSettings)
include(Dependencies)
include(GpuHeaders)
include(Layers)

add_subdirectory(trace_schema)
add_subdirectory(replay)
add_subdirectory(tools)

include(Install)
include(Packages)

if(COMMREPLAY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  # For the linter. The tests build it against an installed tree.
  add_subdirectory(examples/library EXCLUDE_FROM_ALL)
endif()
