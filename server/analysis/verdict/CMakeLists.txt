opflake_library(analysis_verdict SOURCES decide.cpp restate.cpp)
