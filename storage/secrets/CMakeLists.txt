find_library(RE2_LIBRARY re2 REQUIRED)

opflake_library(secrets SOURCES mask.cpp USES ${RE2_LIBRARY})
