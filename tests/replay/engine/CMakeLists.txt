commreplay_test(engine_test SOURCES engine_test.cc verifier_test.cc LIBRARIES test_job)
