pkg_check_modules(NATS REQUIRED IMPORTED_TARGET libnats>=3.4)

opflake_library(fleet SOURCES
  broker.cpp
  consumer.cpp
  daemon_client.cpp
  dispatcher.cpp
  fleet.cpp
  dispatched_job.cpp
  messages.cpp
  live_workers.cpp
  routing.cpp
  worker.cpp
USES
  opflake_app
  opflake_http_client
  PkgConfig::NATS
  re2
)
