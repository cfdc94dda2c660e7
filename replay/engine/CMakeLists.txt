commreplay_layer(engine USES backends mpi_backend nccl_backend)
