target_sources(replay PRIVATE trial_json.cc)
