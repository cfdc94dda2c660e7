target_sources(replay PRIVATE
  finished_passes.cc interruption_notice.cc launch.cc launcher_environment.cc messages.cc
  rank_process.cc worker.cc)
add_subdirectory(dealing)
add_subdirectory(joined)
add_subdirectory(launcher)
add_subdirectory(network)
add_subdirectory(trials)
add_subdirectory(regress)
add_subdirectory(tune)
