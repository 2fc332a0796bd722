find_package(LibArchive REQUIRED)
find_package(pugixml REQUIRED)
find_package(ZLIB REQUIRED)
# Not through pkg-config, whose -pthread would not match the precompiled header.
find_library(RE2_LIBRARY re2 REQUIRED)
find_library(VECTORSCAN_LIBRARY hs REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

opflake_library(ingest SOURCES
  archive.cpp
  assertions/compare.cpp
  assertions/complaints.cpp
  assertions/context.cpp
  assertions/evidence.cpp
  assertions/gmock.cpp
  assertions/gtest.cpp
  assertions/libraries.cpp
  assertions/lines.cpp
  assertions/numpy.cpp
  assertions/python.cpp
  assertions/scientific.cpp
  assertions/signs.cpp
  assertions/spec_suites.cpp
  assertions/tensor.cpp
  assertions/torch.cpp
  assertions/vocabulary.cpp
  assertions/worded.cpp
  console/bazel.cpp
  console/console.cpp
  console/ctest.cpp
  console/go.cpp
  console/gtest.cpp
  console/harnesses.cpp
  console/names.cpp
  console/netlib.cpp
  console/op_suites.cpp
  console/open_run.cpp
  console/program_output.cpp
  console/programs.cpp
  console/protocols.cpp
  console/pytest.cpp
  console/spec_suites.cpp
  console/tabled_reader.cpp
  console/unittest.cpp
  cpu_models.cpp
  file_report.cpp
  level_spellings.cpp
  log.cpp
  machine.cpp
  report_builder.cpp
  reports/ctest_xml.cpp
  reports/json.cpp
  reports/junit.cpp
  reports/reports.cpp
  reports/xml.cpp
  siblings.cpp
  text/clean.cpp
  text/literals.cpp
  text/prefix.cpp
  text/scan.cpp
  text/shorten.cpp
  upload.cpp
USES
  LibArchive::LibArchive
  opflake_cpu
  opflake_json
  opflake_spec
  ${RE2_LIBRARY}
  pugixml::pugixml
  ${VECTORSCAN_LIBRARY}
  ${XXHASH_LIBRARY}
  ZLIB::ZLIB
)
