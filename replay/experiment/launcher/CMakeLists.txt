target_sources(replay PRIVATE
  child_process.cc hand_off.cc launch_command.cc launch_outcome.cc library_probe.cc)
