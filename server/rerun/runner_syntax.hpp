#pragma once

#include <optional>

#include "server/rerun/driver.hpp"

namespace opflake::rerun {

using CommandWords = std::vector<std::string>;

/// A line of a runner's output that begins or ends a test.
struct ProgressLine {
  std::string test;
  std::optional<Outcome> outcome;  // none at its beginning
};

/// How a runner lists its tests, runs some of them, and tells of its progress.
struct RunnerSyntax {
  const char* list_option;
  std::vector<ListedTest> (*read_list)(const std::string& output);
  /// `spare` is a path that is free for a file.
  CommandWords (*select)(const CommandWords& ids, const std::filesystem::path& spare);
  CommandWords (*report_to)(const std::string& file);
  CommandWords (*for_pass)(const Suite& suite);
  std::optional<ProgressLine> (*read_progress)(const std::string& line);
  // It starts a process for each test, which it times itself, and prints a test's output after its result. Two of it
  // in one folder would overwrite each other's logs.
  bool supervises;
};

/// Null for a plain command.
const RunnerSyntax* syntax_of(RunnerKind kind);

}  // namespace opflake::rerun
