commreplay_layer(analysis USES engine result)
