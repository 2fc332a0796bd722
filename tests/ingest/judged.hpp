#pragma once

#include <fmt/format.h>

#include <map>
#include <string>
#include <vector>

#include "server/assess/assess.hpp"
#include "server/ingest/upload.hpp"
#include "tests/support/cli.hpp"

namespace opflake::test {

inline std::string fixture(const std::string& name) { return read_file(source_path("tests/ingest/fixtures/" + name)); }

/// The output of a shell command, run in a folder that holds the files.
inline std::string packed(const std::string& command, const std::map<std::string, std::string>& files) {
  const TempDir folder;
  for (const auto& [name, bytes] : files) folder.write(name, bytes);
  return capture({.argv = {"sh", "-c", "cd \"$0\" && " + command, folder.path()}}, std::chrono::minutes(2)).out;
}

inline std::vector<Finding> findings_of(const Report& report) {
  std::vector<Finding> findings;
  findings.reserve(report.failures.size());
  for (const Failure& failure : report.failures) findings.push_back(assess(failure).finding);
  return findings;
}

inline std::vector<Finding> findings_of(std::string upload) {
  return findings_of(ingest::read_upload(std::move(upload)));
}

/// The finding for one failed attempt.
inline Finding judged(std::string test, std::string text) {
  return assess({.test = std::move(test), .attempts = {{.text = std::move(text)}}}).finding;
}

/// The counts, then a line for each finding: test, class, severity, error, bound and pattern.
inline std::string outline(std::string upload) {
  const Report report = ingest::read_upload(std::move(upload));
  std::string text = fmt::format("{} total, {} failed, {} skipped\n", report.counts.total, report.counts.failed,
                                 report.counts.skipped);
  for (const Finding& finding : findings_of(report)) {
    text += fmt::format("{}: {} {}", finding.test, name_of(finding.verdict.class_), name_of(finding.verdict.severity));
    if (finding.error) text += fmt::format(" {:.4g}", finding.error->value);
    if (finding.error && finding.error->bound) text += fmt::format(" over {:.4g}", *finding.error->bound);
    text += finding.pattern.empty() ? "\n" : fmt::format(" ({})\n", finding.pattern);
  }
  return text;
}

}  // namespace opflake::test
