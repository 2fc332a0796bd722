find_package(pugixml REQUIRED)

opflake_library(rerun SOURCES
  descendants.cpp
  explore.cpp
  fragile.cpp
  measuring.cpp
  plan.cpp
  polluter.cpp
  process_driver.cpp
  pytest_driver.cpp
  pytest_session.cpp
  request.cpp
  rerun.cpp
  runner_syntax.cpp
  suite.cpp
  suite_failure.cpp
  sweep.cpp
  sweep_report.cpp
  tracing.cpp
  transcript.cpp
  workspace.cpp
USES opflake_analysis_rerun opflake_as_cpu opflake_assess opflake_ingest opflake_json opflake_plugin opflake_system
  opflake_secrets pugixml::pugixml)
