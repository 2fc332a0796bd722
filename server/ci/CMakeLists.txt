find_package(LibArchive REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(pugixml REQUIRED)

opflake_library(ci SOURCES
  client/bundle.cpp
  client/daemon.cpp
  client/environment.cpp
  client/saved_run.cpp
  client/stale.cpp
  client/variables.cpp
  providers/buildkite.cpp
  providers/dialects.cpp
  providers/github.cpp
  providers/gitlab.cpp
  providers/jenkins.cpp
  providers/jenkins_build.cpp
  api.cpp
  collect.cpp
  payload.cpp
  retry.cpp
  signing.cpp
  webhook.cpp
USES
  opflake_assess
  opflake_digest
  opflake_http_client
  opflake_ingest
  opflake_json
  opflake_secrets
  opflake_system
  Boost::url
  LibArchive::LibArchive
  OpenSSL::Crypto
  pugixml::pugixml
)
