opflake_tests(verdict SOURCES decide_test.cpp USES opflake_analysis_verdict)
