commreplay_test(plan_test SOURCES compute_overlap_test.cc planner_test.cc)
