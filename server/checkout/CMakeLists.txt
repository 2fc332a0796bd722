opflake_library(checkout SOURCES
  git.cpp
  lock.cpp
  worktree.cpp
USES opflake_ingest opflake_system)
