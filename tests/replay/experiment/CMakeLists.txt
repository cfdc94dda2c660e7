add_subdirectory(trials)
add_subdirectory(regress)
add_subdirectory(tune)
