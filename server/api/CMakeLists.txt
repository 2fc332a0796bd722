add_library(opflake_api INTERFACE)
