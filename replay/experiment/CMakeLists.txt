commreplay_layer(experiment USES launch analysis mpi_backend nccl_backend APART tune UNTIMED
  PRIVATE tomlplusplus::tomlplusplus PkgConfig::isal)
