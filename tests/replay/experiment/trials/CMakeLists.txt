commreplay_test(trials_test SOURCES journal_test.cc runner_test.cc variant_test.cc)
add_dependencies(trials_test test_worker)
