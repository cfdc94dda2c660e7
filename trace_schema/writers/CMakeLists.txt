commreplay_layer(writers USES model PRIVATE readers)
