target_sources(replay PRIVATE
  finding.cc mca_settings.cc nccl_algorithms.cc nccl_conditions.cc nccl_conf.cc
  nccl_installation.cc nccl_selection_checks.cc nccl_settings.cc nccl_values.cc nccl_variables.cc
  rank_differences.cc requests.cc)
