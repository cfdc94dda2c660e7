commreplay_test(comparison_test
  SOURCES comparison_report_test.cc comparison_test.cc paired_ratio_test.cc slow_launches_test.cc
          unpaired_ratio_test.cc)
