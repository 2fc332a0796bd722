opflake_tests(runner SOURCES
  ../fleet/rig.cpp
  bisections_test.cpp
  builds_test.cpp
  fixed_checkout_test.cpp
  worktrees_test.cpp
USES opflake_runner)
add_dependencies(runner_tests opflake opflake-probe)
