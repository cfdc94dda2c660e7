commreplay_test(transform_test SOURCES properties_test.cc transforms_test.cc workload_file_test.cc
  LIBRARIES replay)
