commreplay_layer(engine USES registry)
