# Sanitizers would only slow the daemon under these tests, which are about the page.
if(NOT OPFLAKE_SANITIZE)
  add_test(NAME Dashboard COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run dashboard.test.js $<TARGET_FILE:opflake>)
  set_tests_properties(Dashboard PROPERTIES LABELS web TIMEOUT 1800 COST 1000)
endif()
