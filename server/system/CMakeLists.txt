opflake_library(system SOURCES
  background.cpp
  files.cpp
  process.cpp
  sockets.cpp
)

# Apart, so that the probe does not load OpenSSL.
find_package(OpenSSL REQUIRED)
opflake_library(digest SOURCES digest.cpp USES OpenSSL::Crypto)
