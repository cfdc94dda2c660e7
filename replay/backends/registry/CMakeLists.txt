# The layers above reach the back ends only through this one, unless they ask for one by name.
commreplay_layer(registry USES backends PRIVATE ${backend_layers})
