add_subdirectory(log)
add_subdirectory(replay)
add_subdirectory(rerun)
add_subdirectory(history)
