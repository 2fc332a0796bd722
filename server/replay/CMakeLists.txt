opflake_library(replay SOURCES
  bench.cpp
  cost.cpp
  experiments.cpp
  explain.cpp
  matrix.cpp
  merge.cpp
  pool.cpp
  worker.cpp
USES
  opflake_cpu
  opflake_spec
  opflake_system
)
