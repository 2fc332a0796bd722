opflake_library(analysis_trace SOURCES blame.cpp claims.cpp parting.cpp USES opflake_analysis_verdict)
