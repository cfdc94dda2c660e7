add_subdirectory(join)
