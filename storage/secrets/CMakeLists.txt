find_library(RE2_LIBRARY re2 REQUIRED)

opflake_library(secrets SOURCES mask.cpp own_secrets.cpp USES opflake_json ${RE2_LIBRARY})
