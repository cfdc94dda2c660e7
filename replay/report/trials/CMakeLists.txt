target_sources(replay PRIVATE journal.cc trial_json.cc)
