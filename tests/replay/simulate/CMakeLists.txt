commreplay_test(simulate_test SOURCES simulate_test.cc)
