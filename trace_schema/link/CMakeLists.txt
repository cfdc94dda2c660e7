commreplay_layer(link USES readers APART join match)
