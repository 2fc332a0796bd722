opflake_tests(ci SOURCES
  commands_test.cpp
  github_test.cpp
  providers_test.cpp
  stand_in.cpp
USES opflake_ci opflake_http)
add_dependencies(ci_tests opflake opflake-probe)
