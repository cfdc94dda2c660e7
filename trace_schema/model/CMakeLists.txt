commreplay_layer(model)
