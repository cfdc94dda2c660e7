commreplay_layer(simulate USES analysis)
