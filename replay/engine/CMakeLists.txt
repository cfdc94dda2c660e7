target_sources(replay PRIVATE
  agreement.cc backend_choice.cc core_waits.cc data_pattern.cc executor.cc failure.cc
  planned_delays.cc rank_backends.cc rank_settings.cc recorded_variables.cc run_rank.cc
  signal_catcher.cc verbosity.cc verifier.cc watchdog.cc)
