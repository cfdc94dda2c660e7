commreplay_test(tuner_plugin_test SOURCES plugin_test.cc tuner_rules_test.cc
  LIBRARIES ${CMAKE_DL_LIBS})
target_compile_definitions(tuner_plugin_test PRIVATE
  COMMREPLAY_TUNER_PLUGIN="$<TARGET_FILE:nccl-tuner-commreplay>")
add_dependencies(tuner_plugin_test nccl-tuner-commreplay)
