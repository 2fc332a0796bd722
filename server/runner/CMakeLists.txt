opflake_library(runner SOURCES
  jobs.cpp
  mirror.cpp
  sandbox.cpp
  settings.cpp
  supervise.cpp
  testbed.cpp
  worktrees.cpp
USES opflake_bisect opflake_checkout opflake_digest opflake_rerun opflake_secrets)
