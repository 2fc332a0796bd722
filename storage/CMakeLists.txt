add_subdirectory(json)
add_subdirectory(secrets)
add_subdirectory(sqlite)
