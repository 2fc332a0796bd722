#pragma once

#include <optional>

#include "server/rerun/driver.hpp"

namespace opflake::rerun {

using Words = std::vector<std::string>;

/// A line of a runner's output that begins or ends a test.
struct Mark {
  std::string test;
  std::optional<Outcome> outcome;  // none at its beginning
};

/// How a runner lists its tests, runs some of them, and tells of its progress.
struct Dialect {
  const char* list_option;
  std::vector<Listed> (*read_list)(const std::string& output);
  /// `spare` is a path that is free for a file.
  Words (*select)(const Words& ids, const std::filesystem::path& spare);
  Words (*report_to)(const std::string& file);
  Words (*for_pass)(const Suite& suite);
  std::optional<Mark> (*read_mark)(const std::string& line);
  // It starts a process for each test, which it times itself, and prints a test's output after its result. Two of it
  // in one folder would overwrite each other's logs.
  bool supervises;
};

/// Null for a plain command.
const Dialect* dialect_of(RunnerKind kind);

}  // namespace opflake::rerun
