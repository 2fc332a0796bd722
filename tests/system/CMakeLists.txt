opflake_tests(system SOURCES
  codec_test.cpp
  process_test.cpp
  words_test.cpp
)
add_dependencies(system_tests opflake)
