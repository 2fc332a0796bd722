add_library(opflake_app INTERFACE)
