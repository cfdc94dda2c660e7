target_sources(replay PRIVATE
  child_process.cc dealt_reading.cc file_dealing.cc
  hand_off.cc joined_job.cc launch.cc launch_command.cc launch_outcome.cc
  launcher_environment.cc messages.cc rank_process.cc worker.cc)
