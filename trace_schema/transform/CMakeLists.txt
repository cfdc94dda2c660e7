commreplay_layer(transform USES link)
