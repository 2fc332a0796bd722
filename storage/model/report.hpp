#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/model/machine.hpp"

namespace opflake {

/// One execution of a test.
struct Attempt {
  bool passed = false;
  std::string text;  // what it printed, as UTF-8 without colour or line prefixes; empty for a pass
  Machine machine;
};

/// What becomes a finding: a test that failed or needed a retry, or an op case. Verdicts are derived from this
/// record and its replays alone, so they can be made again when the rules change.
struct Failure {
  std::string test;               // dotted, the same from every format: "test_ops.TestConv.test_groups[2]"
  std::vector<Attempt> attempts;  // in order; none for an op case
  std::string opcase;             // the JSON of an op case
};

struct Counts {
  std::int64_t total = 0;
  std::int64_t failed = 0;
  std::int64_t skipped = 0;

  Counts& operator+=(const Counts& more) {
    return *this = {total + more.total, failed + more.failed, skipped + more.skipped};
  }
};

/// A file in an archive that could not be read.
struct RejectedFile {
  std::string file;
  std::string reason;
};

/// Everything read from one upload.
struct Report {
  Counts counts;                    // includes passes that a log counts without naming them
  std::vector<std::string> passed;  // tests that passed at every attempt
  std::vector<Failure> failures;
  Machine machine;
  std::vector<RejectedFile> rejected;
};

}  // namespace opflake
