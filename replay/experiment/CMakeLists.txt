commreplay_layer(experiment USES launch analysis
  PRIVATE tomlplusplus::tomlplusplus PkgConfig::isal)
