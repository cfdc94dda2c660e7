commreplay_layer(backends USES plan coordinator)
add_subdirectory(gpu)
add_subdirectory(mpi)
add_subdirectory(nccl)
