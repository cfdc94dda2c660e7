commreplay_layer(workload_file USES model)
commreplay_add_schema(workload_file workload.proto)
