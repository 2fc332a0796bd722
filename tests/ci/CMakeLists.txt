opflake_tests(ci SOURCES
  commands_test.cpp
  github_test.cpp
  providers_test.cpp
  stand_in.cpp
USES opflake_ci opflake_http)
add_dependencies(ci_tests opflake opflake-probe)

# The manual's commands are the same in every build, and sanitizers would only slow them.
if(NOT OPFLAKE_SANITIZE)
  add_test(NAME Manual COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py)
  set_tests_properties(Manual PROPERTIES LABELS ci ENVIRONMENT OPFLAKE=$<TARGET_FILE:opflake>)
endif()
