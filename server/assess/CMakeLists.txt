add_library(opflake_assess INTERFACE)
