commreplay_add_schema(trace_schema chakra.proto)
target_sources(trace_schema PRIVATE
  chakra_trace.cc decode_node.cc graph.cc group_file.cc messages.cc python_literal.cc)
