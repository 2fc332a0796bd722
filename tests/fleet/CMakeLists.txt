opflake_tests(fleet SOURCES
  fleet_test.cpp
  install_test.cpp
  rig.cpp
  routing_test.cpp
USES opflake_fleet)
add_dependencies(fleet_tests opflake opflake-probe)
