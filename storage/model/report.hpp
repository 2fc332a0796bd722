#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/machine.hpp"
#include "storage/model/name_sequence.hpp"

namespace opflake {

/// A test that passed in the same run, and whose name differs from a failed one's only by an ISA or a backend.
struct Sibling {
  std::string test;
  bool by_isa = false;  // or else by its backend
};

/// One execution of a test.
struct Attempt {
  bool passed = false;
  std::string text;  // what it printed, as UTF-8 without colour or line prefixes; empty for a pass
  Machine machine;
  std::string program;      // or environment, where one upload holds several that run this test; theirs are no retries
  bool unfinished = false;  // the log never gives its result
  std::optional<Sibling> sibling;
  std::optional<int> status;  // of its process, where no failed check explains it; 128 + N or -N for signal N
};

/// The name of a failure outside any test. It stands for whatever keeps a run from being complete.
constexpr std::string_view kJob = "(job)";

/// What becomes a finding: a test that failed or needed a retry, or an op case. Verdicts are derived from this
/// record and its replays alone, so they can be made again when the rules change.
struct Failure {
  std::string test;               // dotted, the same from every format: "test_ops.TestConv.test_groups[2]"
  std::vector<Attempt> attempts;  // in order; none for an op case
  std::string opcase;             // the JSON of an op case
  std::string wrapper;   // the ctest test or Bazel target that ran it, where a pass is reported only under that name
  std::string captured;  // that of one op which the test ran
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

/// Whether a failure kept other tests from running. A report whose last result is a failure may have been cut there.
enum class Ending { normal, on_failure, cut_short };
constexpr auto names_of(Ending) { return name_list("normal", "on-failure", "cut-short"); }

/// Everything read from one upload.
struct Report {
  Counts counts;        // includes passes that a log counts without naming them
  NameSequence passed;  // tests that passed at every attempt, once for each program that ran them
  std::vector<Failure> failures;
  Machine machine;
  std::vector<RejectedFile> rejected;
  NameSequence skipped;
  Ending ending = Ending::normal;
};

}  // namespace opflake
