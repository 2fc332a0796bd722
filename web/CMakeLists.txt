opflake_library(web SOURCES assets.cpp)
