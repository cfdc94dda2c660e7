add_library(trace_schema STATIC)
add_library(commreplay::trace_schema ALIAS trace_schema)
target_include_directories(trace_schema PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
target_link_libraries(trace_schema
  PUBLIC ${common_libraries}
  PRIVATE absl::cord simdjson::simdjson protobuf::libprotobuf-lite Iconv::Iconv PkgConfig::isal
          PkgConfig::zstd PkgConfig::archive)

set(layer_library trace_schema)
foreach(layer model io workload_file readers link transform writers)
  add_subdirectory(${layer})
endforeach()
