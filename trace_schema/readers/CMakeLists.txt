commreplay_layer(readers USES io workload_file APART pytorch)
commreplay_add_schema(readers chakra/chakra.proto)
