target_sources(replay PRIVATE
  agreement.cc failure.cc rank_backends.cc
  backend_choice.cc data_pattern.cc executor.cc planned_delays.cc rank_settings.cc
  recorded_variables.cc run_rank.cc signal_catcher.cc verbosity.cc verifier.cc watchdog.cc)
