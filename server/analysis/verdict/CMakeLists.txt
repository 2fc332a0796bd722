opflake_library(analysis_verdict SOURCES decide.cpp out_of_reach.cpp restate.cpp)
