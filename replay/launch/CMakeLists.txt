commreplay_layer(launch USES engine)
