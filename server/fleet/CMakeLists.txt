add_library(opflake_fleet INTERFACE)
