target_sources(replay PRIVATE
  host_network.cc network_advice.cc)
