# Apart from the replay library, so that the plugin can take it without that one's dependencies.
add_library(tuner_rules STATIC "${PROJECT_SOURCE_DIR}/replay/settings/tuner_rules.cc")
target_include_directories(tuner_rules PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
set_target_properties(tuner_rules PROPERTIES POSITION_INDEPENDENT_CODE ON)
