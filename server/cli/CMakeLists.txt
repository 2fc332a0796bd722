find_package(CLI11 REQUIRED)

opflake_library(cli_parser SOURCES parser.cpp USES CLI11::CLI11)
target_compile_definitions(opflake_cli_parser PRIVATE OPFLAKE_VERSION="${PROJECT_VERSION}")

opflake_program(opflake SOURCES
  analyze.cpp
  as_cpu.cpp
  backup.cpp
  bisect.cpp
  console.cpp
  doctor.cpp
  gate.cpp
  main.cpp
  print.cpp
  replay.cpp
  rerun.cpp
  run.cpp
  run_sender.cpp
  serve.cpp
  settings.cpp
  suite_options.cpp
  sweep.cpp
  sweep_upload.cpp
  upload.cpp
  worker.cpp
USES
  opflake_api
  opflake_app
  opflake_assess
  opflake_bisect
  opflake_ci
  opflake_cli_parser
  opflake_cpu
  opflake_fleet
  opflake_http_client
  opflake_ingest
  opflake_json
  opflake_replay
  opflake_rerun
  opflake_spec
  opflake_step
  opflake_system
)
