add_library(opflake_ingest INTERFACE)
