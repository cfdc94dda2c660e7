commreplay_test(regress_test SOURCES contest_test.cc regression_test.cc)
