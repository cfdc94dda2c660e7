target_sources(replay PRIVATE cluster_costs.cc cost_curves.cc cost_files.cc costs.cc
  critical_path.cc exposure.cc measured_costs.cc prediction.cc simulation.cc)
