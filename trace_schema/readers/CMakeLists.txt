commreplay_layer(readers USES io workload_file)
commreplay_add_schema(readers chakra/chakra.proto)
