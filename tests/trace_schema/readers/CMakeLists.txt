commreplay_test(readers_test
  SOURCES capture_test.cc captured_steps_test.cc corpus_test.cc execution_trace_test.cc join_test.cc kineto_test.cc
    large_lists_test.cc trace_writers.cc)
commreplay_test(chakra_param_test
  SOURCES chakra_test.cc param_test.cc read_folder.cc)
commreplay_test(dumps_test SOURCES dumps_test.cc)
