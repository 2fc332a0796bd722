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
set_target_properties(opflake_replay PROPERTIES UNITY_BUILD ON)
