opflake_library(analysis_release SOURCES
  attempts.cpp
  compare.cpp
  expectations.cpp
  gate.cpp
  open_failures.cpp
  outcomes.cpp
  precedent.cpp
  proof.cpp
)
