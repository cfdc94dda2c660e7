commreplay_layer(experiment USES launch analysis mpi_backend nccl_backend
  PRIVATE tomlplusplus::tomlplusplus PkgConfig::isal)
