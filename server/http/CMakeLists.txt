find_package(CURL REQUIRED)

opflake_library(http_client SOURCES client.cpp USES CURL::libcurl)
