commreplay_layer(backends USES plan coordinator)
add_subdirectory(gpu)

# Every other layer in this folder is a back end, whose target is FOLDER_backend.
file(GLOB lists CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
list(TRANSFORM lists REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_ITEM folders gpu registry)
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
list(TRANSFORM folders APPEND _backend OUTPUT_VARIABLE backend_layers)
add_subdirectory(registry)
