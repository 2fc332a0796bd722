add_library(opflake_ci INTERFACE)
