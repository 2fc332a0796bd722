opflake_tests(ingest SOURCES completeness_test.cpp fixtures_test.cpp formats_test.cpp harnesses_test.cpp levels_test.cpp upload_test.cpp verdict_test.cpp USES opflake_assess)
add_dependencies(ingest_tests opflake opflake-probe)

add_executable(ingest_timer EXCLUDE_FROM_ALL timer.cpp)
target_link_libraries(ingest_timer PRIVATE opflake_assess opflake_system)
set_target_properties(ingest_timer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
opflake_use_headers(ingest_timer opflake_headers)

add_test(NAME LogRules.Score COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/planted.py $<TARGET_FILE:opflake>)
add_test(NAME LogRules.ScoreWithPyTorch COMMAND sh -c "[ -n \"$OPFLAKE_TORCH_PYTHON\" ] || exit 77; exec \"$OPFLAKE_TORCH_PYTHON\" \"$@\""
  sh ${CMAKE_CURRENT_SOURCE_DIR}/planted.py $<TARGET_FILE:opflake>)
set_tests_properties(LogRules.ScoreWithPyTorch PROPERTIES SKIP_RETURN_CODE 77)
