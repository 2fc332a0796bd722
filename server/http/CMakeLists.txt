find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)

opflake_library(http_client SOURCES client.cpp USES Boost::url ${CMAKE_DL_LIBS})
# Its headers alone; see curl.hpp.
target_include_directories(opflake_http_client SYSTEM PUBLIC ${CURL_INCLUDE_DIRS})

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
