commreplay_test(regress_test SOURCES rounds_test.cc regression_test.cc verdicts_test.cc)

add_executable(verdict_study verdict_study.cc)
set_target_properties(verdict_study PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(verdict_study PRIVATE test_support)
