commreplay_layer(os USES io)
