opflake_library(analysis_log SOURCES advice.cpp pattern.cpp)
