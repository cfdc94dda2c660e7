commreplay_test(engine_test SOURCES engine_test.cc replay_test.cc verifier_test.cc
  LIBRARIES gpu_mocks)
add_dependencies(engine_test test_worker)
