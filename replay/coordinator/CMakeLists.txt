commreplay_layer(coordinator USES os PRIVATE MPI::MPI_C)
