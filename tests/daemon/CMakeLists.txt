opflake_tests(daemon SOURCES
  access_test.cpp
  arm_test.cpp
  disk_faults_test.cpp
  faults_test.cpp
  faulty_disk.cpp
  history_test.cpp
  operations_test.cpp
  raw_client.cpp
  release_test.cpp
  storage_test.cpp
  turns_test.cpp
  uploads_test.cpp
  views_test.cpp
USES
  opflake_api
)
add_dependencies(daemon_tests opflake opflake-probe)
