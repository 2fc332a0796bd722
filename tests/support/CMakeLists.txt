add_library(opflake_test_support STATIC
  cli.cpp
  daemon.cpp
  reports.cpp
  repository.cpp
  service.cpp
)
target_link_libraries(opflake_test_support PUBLIC opflake_http_client opflake_json opflake_system GTest::gmock)
opflake_test_code(opflake_test_support)
# Through a link, not a definition, so that objects are the same in every checkout and the compiler cache holds.
file(CREATE_LINK ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/source SYMBOLIC)
