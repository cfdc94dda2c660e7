add_library(json_recorder STATIC json_recorder.cc)
target_link_libraries(json_recorder PUBLIC trace_schema)

commreplay_test(io_test
  SOURCES input_files_test.cc json_repair_test.cc json_stream_test.cc json_view_test.cc
          limits_test.cc packing.cc whole_file_test.cc
  LIBRARIES json_recorder PkgConfig::archive)
