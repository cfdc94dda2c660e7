commreplay_test(tune_test
  SOURCES confirmation_test.cc rules_test.cc search_test.cc space_test.cc tuning_test.cc)
