opflake_tests(ingest SOURCES completeness_test.cpp fixtures_test.cpp formats_test.cpp upload_test.cpp verdict_test.cpp USES opflake_assess)
add_dependencies(ingest_tests opflake opflake-probe)

add_executable(ingest_timer EXCLUDE_FROM_ALL timer.cpp)
target_link_libraries(ingest_timer PRIVATE opflake_assess opflake_system)
set_target_properties(ingest_timer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
opflake_use_headers(ingest_timer opflake_headers)
