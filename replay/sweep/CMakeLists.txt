commreplay_layer(sweep USES analysis)
