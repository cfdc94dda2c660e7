add_library(trace_schema STATIC)
add_library(commreplay::trace_schema ALIAS trace_schema)
target_include_directories(trace_schema PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
target_link_libraries(trace_schema
  PUBLIC absl::status absl::statusor absl::inlined_vector absl::flat_hash_map absl::flat_hash_set
         absl::function_ref absl::strings fmt::fmt Threads::Threads
  PRIVATE absl::cord simdjson::simdjson protobuf::libprotobuf-lite
          "$<BUILD_INTERFACE:cereal::cereal>" PkgConfig::isal PkgConfig::zstd PkgConfig::archive)

add_subdirectory(model)
add_subdirectory(io)
add_subdirectory(workload_file)
add_subdirectory(readers)
add_subdirectory(link)
add_subdirectory(transform)
add_subdirectory(writers)
