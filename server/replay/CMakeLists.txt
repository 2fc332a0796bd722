add_library(opflake_replay INTERFACE)
