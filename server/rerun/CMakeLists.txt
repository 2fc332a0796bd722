opflake_library(rerun SOURCES
  descendants.cpp
  plan.cpp
  process_driver.cpp
  pytest_driver.cpp
  rerun.cpp
  suite.cpp
  workspace.cpp
USES opflake_analysis_rerun opflake_as_cpu opflake_assess opflake_ingest opflake_json opflake_plugin opflake_system)
