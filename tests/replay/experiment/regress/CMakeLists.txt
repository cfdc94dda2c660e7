commreplay_test(regress_test SOURCES rounds_test.cc regression_test.cc)
