target_sources(replay PRIVATE
  finding.cc mca_settings.cc nccl_algorithms.cc nccl_conditions.cc nccl_conf.cc
  nccl_installation.cc nccl_selection_checks.cc nccl_settings.cc nccl_values.cc nccl_variables.cc
  rank_differences.cc requests.cc)

# Apart from the replay library, so that the plugin can take it without that one's dependencies.
add_library(tuner_rules STATIC tuner_rules.cc)
target_include_directories(tuner_rules PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
set_target_properties(tuner_rules PROPERTIES POSITION_INDEPENDENT_CODE ON)
