commreplay_test(trials_test SOURCES journal_test.cc runner_test.cc variant_test.cc
                LIBRARIES nlohmann_json::nlohmann_json)
add_dependencies(trials_test test_worker)
