commreplay_layer(plan USES transform)
