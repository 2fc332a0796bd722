find_package(CLI11 REQUIRED)

opflake_library(cli_parser SOURCES parser.cpp USES CLI11::CLI11)
target_compile_definitions(opflake_cli_parser PRIVATE OPFLAKE_VERSION="${PROJECT_VERSION}")

opflake_program(opflake SOURCES
  main.cpp
  print.cpp
USES
  opflake_cli_parser
  opflake_json
  opflake_system
)
