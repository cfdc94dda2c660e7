commreplay_test(plan_test SOURCES planner_test.cc)
