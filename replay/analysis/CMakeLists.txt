commreplay_layer(analysis USES result)
