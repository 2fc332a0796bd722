add_library(opflake_plugin INTERFACE)
