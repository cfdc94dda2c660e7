commreplay_test(tune_test SOURCES search_test.cc space_test.cc tuning_test.cc)
