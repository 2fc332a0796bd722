find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)

opflake_library(http_client SOURCES client.cpp USES CURL::libcurl)

opflake_library(http SOURCES
  message.cpp
  request_parser.cpp
  server.cpp
  session.cpp
  stream.cpp
USES
  Boost::url
  opflake_json
  OpenSSL::SSL
)
