find_package(SQLite3 REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

opflake_library(sqlite SOURCES
  bisections.cpp
  catalog.cpp
  commits.cpp
  db.cpp
  deletion.cpp
  deliveries.cpp
  failed_tests.cpp
  failure_search.cpp
  failure_text.cpp
  failures.cpp
  jobs.cpp
  margins.cpp
  packing.cpp
  projects.cpp
  pruning.cpp
  quarantines.cpp
  runs.cpp
  store.cpp
  waivers.cpp
USES
  opflake_json
  opflake_secrets
  PkgConfig::xxhash
  PkgConfig::zstd
  SQLite::SQLite3
)
opflake_embed(opflake_sqlite migration_001 migrations/001.sql)
opflake_embed(opflake_sqlite migration_002 migrations/002.sql)
opflake_embed(opflake_sqlite migration_003 migrations/003.sql)
