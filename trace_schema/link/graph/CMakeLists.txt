target_sources(trace_schema PRIVATE activity.cc causes.cc host_events.cc timed_graph.cc
  untimed_graph.cc)
