add_library(opflake_rerun INTERFACE)
