add_library(opflake_spec INTERFACE)
