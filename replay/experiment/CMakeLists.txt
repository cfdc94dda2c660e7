target_sources(replay PRIVATE
  child_process.cc dealt_files.cc dealt_reading.cc file_dealing.cc reading_messages.cc visible_files.cc
  finished_passes.cc hand_off.cc host_network.cc host_roll.cc interruption_notice.cc
  introductions.cc joined_job.cc last_words.cc
  launch.cc launch_command.cc launch_outcome.cc
  launcher_environment.cc library_probe.cc messages.cc network_advice.cc
  rank_process.cc rank_voice.cc worker.cc)
add_subdirectory(trials)
add_subdirectory(regress)
add_subdirectory(tune)
