commreplay_layer(io USES model cereal::cereal
  PRIVATE simdjson::simdjson Iconv::Iconv PkgConfig::isal PkgConfig::zstd PkgConfig::archive)
