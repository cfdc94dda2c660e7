commreplay_layer(os USES io PRIVATE PkgConfig::elf)
