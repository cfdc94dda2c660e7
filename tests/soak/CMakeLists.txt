add_executable(write_soak_jobs faults.cc features.cc write_soak_jobs.cc)
set_target_properties(write_soak_jobs PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(write_soak_jobs PRIVATE test_support)
