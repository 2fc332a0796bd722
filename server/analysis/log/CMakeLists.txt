opflake_library(analysis_log SOURCES advice.cpp describe.cpp figure_rules.cpp judge.cpp measure.cpp pattern.cpp weigh.cpp)
