commreplay_layer(link USES readers)
