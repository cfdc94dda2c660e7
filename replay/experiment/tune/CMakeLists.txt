target_sources(replay PRIVATE confirmation.cc given_space.cc mpi_space.cc nccl_space.cc
  response_model.cc scoreboard.cc search.cc size_rules.cc space.cc subject.cc tuning.cc)
target_link_libraries(replay PRIVATE tomlplusplus::tomlplusplus tuner_rules)
