# The tuner plugin takes this layer and no other.
commreplay_layer(tuner_rules)
set_target_properties(tuner_rules PROPERTIES
  POSITION_INDEPENDENT_CODE ON DISABLE_PRECOMPILE_HEADERS ON)
