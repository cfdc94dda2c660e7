add_subdirectory(trials)
add_subdirectory(regress)
add_subdirectory(regress/bug_report)
add_subdirectory(tune)
