add_executable(reading_benchmark reading_benchmark.cc generated_traces.cc)
target_link_libraries(reading_benchmark PRIVATE trace_schema simdjson::simdjson)
add_executable(rank_zero_benchmark rank_zero_benchmark.cc)
target_link_libraries(rank_zero_benchmark PRIVATE replay)
add_subdirectory(overhead)

add_library(rank_probe MODULE rank_probe.cc)
target_link_libraries(rank_probe PRIVATE MPI::MPI_C fmt::fmt)
