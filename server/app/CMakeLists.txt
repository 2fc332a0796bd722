find_package(OpenSSL REQUIRED)
find_package(tomlplusplus REQUIRED)

opflake_library(config SOURCES config.cpp USES opflake_ci opflake_json opflake_runner opflake_system tomlplusplus::tomlplusplus)

opflake_library(app SOURCES
  access.cpp
  app.cpp
  bisections.cpp
  deletion.cpp
  findings.cpp
  freed_memory.cpp
  job_planner.cpp
  job_queue.cpp
  judging.cpp
  labels.cpp
  lineage.cpp
  local_workers.cpp
  margins.cpp
  overview.cpp
  quarantines.cpp
  snapshot.cpp
  release.cpp
  retention.cpp
  run_tests.cpp
  runs.cpp
  settler.cpp
  shared_replays.cpp
  statuses.cpp
  tests.cpp
  uploads.cpp
  waivers.cpp
  webhooks.cpp
  window.cpp
USES
  opflake_analysis_history
  opflake_analysis_release
  opflake_as_cpu
  opflake_assess
  opflake_ci
  opflake_config
  opflake_digest
  opflake_ingest
  opflake_replay
  opflake_rerun
  opflake_runner
  opflake_sqlite
  OpenSSL::Crypto
)
