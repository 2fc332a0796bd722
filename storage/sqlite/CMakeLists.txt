add_library(opflake_sqlite INTERFACE)
