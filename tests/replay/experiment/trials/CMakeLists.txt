commreplay_test(trials_test SOURCES journal_test.cc runner_test.cc variant_test.cc LIBRARIES replay)
target_compile_definitions(trials_test PRIVATE
  COMMREPLAY_TEST_WORKER="${PROJECT_BINARY_DIR}/tests/test_worker")
add_dependencies(trials_test test_worker)
