commreplay_layer(result USES engine nlohmann_json::nlohmann_json)
