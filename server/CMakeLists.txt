add_subdirectory(system)
add_subdirectory(http)
add_subdirectory(cli)
