commreplay_test(simulate_test
  SOURCES folding_test.cc gloo_test.cc simulate_test.cc ../../trace_schema/readers/trace_writers.cc)
