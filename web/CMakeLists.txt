add_library(opflake_web INTERFACE)
