opflake_library(replay SOURCES
  bench.cpp
  channel.cpp
  cost.cpp
  experiments.cpp
  explain.cpp
  matrix.cpp
  merge.cpp
  pool.cpp
  probe.cpp
  worker.cpp
USES
  opflake_cpu
  opflake_spec
  opflake_system
)
