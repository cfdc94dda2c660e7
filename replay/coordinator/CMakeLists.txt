commreplay_layer(coordinator USES os PRIVATE mpi_headers)
