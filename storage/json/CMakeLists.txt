opflake_library(json SOURCES
  base64.cpp
  codec.cpp
  records.cpp
  replay.cpp
  time.cpp
  trace.cpp
  trial.cpp
)
