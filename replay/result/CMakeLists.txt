commreplay_layer(result USES engine nlohmann_json::nlohmann_json)
target_compile_definitions(result PRIVATE "COMMREPLAY_VERSION=\"${PROJECT_VERSION}\"")
