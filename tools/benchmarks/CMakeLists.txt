add_executable(reading_benchmark reading_benchmark.cc generated_traces.cc)
target_link_libraries(reading_benchmark
  PRIVATE trace_schema simdjson::simdjson PkgConfig::archive)
add_subdirectory(overhead)
