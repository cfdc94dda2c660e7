commreplay_test(sweep_test SOURCES sweep_test.cc)
