opflake_tests(system SOURCES
  codec_test.cpp
  process_test.cpp
)
