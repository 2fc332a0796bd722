// Runners that print each failure under its test's name: Boost.Test, Catch2 and ScalaTest.

#include <algorithm>
#include <utility>

#include "server/ingest/console/names.hpp"
#include "server/ingest/console/program_output.hpp"
#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

/// Holds the name of the failed test whose text the current block is.
class FailureBlocks : public HarnessReader {
 public:
  using HarnessReader::HarnessReader;

  void block_ended() override {
    if (!failing_.empty()) output_.fail({.test = std::exchange(failing_, {}), .text = output_.text()});
  }

 protected:
  void continue_failure(std::string test) {
    if (test == failing_) return;
    output_.begin(*this);
    failing_ = std::move(test);
  }

  std::string failing_;
};

class BoostReader : public FailureBlocks {
 public:
  using FailureBlocks::FailureBlocks;

  LiteralSet::Group cues() const override {
    return {" test case", " test suite \"", " detected", "error: in \"", "error in \""};
  }

  bool read(std::string_view line, bool /*cued*/) override {
    std::string_view name;
    if (line.front() == 'R' && scan(line, "^Running {} test case", &cases_)) {
      output_.start_run();
      return true;
    }
    if (line.front() == '*' && line.starts_with("*** ") && has(line, " detected")) return end_run();
    if (scan(line, "error: in \"{}\": ", &name) || scan(line, "error in \"{}\": ", &name)) {
      std::string test(name);
      std::ranges::replace(test, '/', '.');
      entered_.clear();
      continue_failure(std::move(test));
    } else if (scan(line, "Entering test suite \"{}\"", &name)) {
      suites_.push_back(std::string(name));
    } else if (has(line, "Leaving test suite \"")) {
      if (!suites_.empty()) suites_.pop_back();
    } else if (scan(line, "Entering test case \"{}\"", &name)) {
      output_.begin(*this);
      entered_ = name_in_suites(suites_, name);
    } else if (has(line, "Leaving test case \"")) {
      if (!entered_.empty()) output_.record(std::exchange(entered_, {}), RunnerResult::passed);
      output_.end();
    } else {
      return false;
    }
    return true;
  }

  void block_ended() override {
    if (!entered_.empty()) output_.fail_unfinished(std::exchange(entered_, {}), output_.text());
    FailureBlocks::block_ended();
  }

 private:
  // It counts failed checks, not tests.
  bool end_run() {
    output_.end_run({.total = std::exchange(cases_, 0)});
    suites_.clear();
    return true;
  }

  std::int64_t cases_ = 0;
  std::vector<std::string> suites_;
  std::string entered_;
};

class Catch2Reader : public FailureBlocks {
 public:
  using FailureBlocks::FailureBlocks;

  bool sees_every_line() const override { return true; }

  // A test's heading is its name and sections between two rules, then its file, then a row of dots.
  bool read(std::string_view line, bool /*cued*/) override {
    const char first = line.front();
    if (first == '-' && is_rule(line, '-')) {
      if (!heading_.empty() && collecting_) {
        collecting_ = false;
      } else {
        heading_.clear();
        collecting_ = true;
      }
      lines_since_rule_ = 0;
      return false;
    }
    if (collecting_) {
      collecting_ = ++lines_since_rule_ < 12 && line.size() < 200;
      if (!collecting_) heading_.clear();
      // Sections are indented; a long name wraps.
      const bool section = output_.indented_line().starts_with("  ");
      if (collecting_ && !heading_.empty()) heading_ += section ? '/' : ' ';
      if (collecting_) heading_ += line;
    }
    if (first == '.' && !heading_.empty() && is_rule(line, '.')) {
      output_.begin(*this);
      test_ = std::exchange(heading_, {});
      return true;
    }
    if (output_.owned_by(*this) && line.ends_with("FAILED:")) failing_ = test_;
    if (first == '=' && output_.owned_by(*this) && is_rule(line, '=')) output_.end();
    return (first == 't' || first == 'A' || first == 'a') && read_totals(line);
  }

 private:
  bool read_totals(std::string_view line) {
    Counts totals;
    if (line.front() == 'a') {
      // Catch2 2 exits with this number.
      for (std::string_view items = line.starts_with("assertions: ") ? after(line, "|") : ""; !items.empty();) {
        if (scan(trim(take_until(items, '|')), "^{} failed$", &totals.failed))
          output_.note_failure_status(totals.failed);
      }
      return false;
    }
    if (!scan(line, "^All tests passed ({} in {} test case", nullptr, &totals.total) &&
        !scan(line, "^test cases: {} |", &totals.total)) {
      return false;
    }
    std::int64_t expected = 0;
    for (std::string_view items = after(line, "|"); !items.empty();) {
      const std::string_view item = trim(take_until(items, '|'));
      scan(item, "^{} failed$", &totals.failed);
      scan(item, "^{} skipped", &totals.skipped);
      scan(item, "^{} failed as expected", &expected);
    }
    // It does not say which of several failures were expected.
    if (expected > 0 && totals.failed == 0) output_.expect_failures();
    totals.skipped += totals.failed == 0 ? expected : 0;
    output_.end_run(totals);
    return true;
  }

  std::string heading_;
  std::string test_;
  int lines_since_rule_ = 0;
  bool collecting_ = false;
};

class ScalatestReader : public FailureBlocks {
 public:
  using FailureBlocks::FailureBlocks;

  bool sees_every_line() const override { return true; }

  bool read(std::string_view line, bool /*cued*/) override {
    const char first = line.front();
    if (first == '-' && skip(line, "- ")) return read_test(line);
    if (line.back() == ':' && !has(line, " ") &&
        (line.ends_with("Suite:") || line.ends_with("Spec:") || (active_ && line.ends_with("Test:")))) {
      output_.end();
      suite_ = line.substr(0, std::min<std::size_t>(line.size() - 1, 200));
      return active_ = true;
    }
    if (first == 'R' && line.starts_with("Run starting. Expected test count")) {
      output_.start_run();
      return active_ = true;
    }
    if (first == 'R' && active_ && line.starts_with("Run completed in")) {
      output_.end();
      return true;
    }
    if (first == '-' && output_.owned_by(*this)) output_.end();
    Counts totals;
    std::int64_t canceled = 0;
    if (first != 'T' || !scan(line, "^Tests: succeeded {}, failed {}, canceled {}, ignored {}", &totals.total,
                              &totals.failed, &canceled, &totals.skipped)) {
      return false;
    }
    totals.skipped += canceled;
    totals.total += totals.failed + totals.skipped;
    output_.end_run(totals);
    output_ended();
    return true;
  }

  void output_ended() override {
    active_ = false;
    suite_.clear();
  }

 private:
  bool read_test(std::string_view line) {
    const bool failed = has(line, " *** FAILED ***");
    // Any list has such lines.
    if (!failed &&
        (!active_ || output_.indented_line().starts_with("    ") || (output_.in_block() && !output_.owned_by(*this))))
      return false;
    active_ = true;
    std::string_view name = before(before(line, " *** FAILED"), " !!! ");
    if (name.ends_with("seconds)") || name.ends_with("second)")) name = trim(name.substr(0, name.rfind('(')));
    std::string test = suite_.empty() ? std::string(name) : suite_ + "." + std::string(name);
    output_.end();
    if (failed) {
      continue_failure(std::move(test));
    } else {
      output_.record(std::move(test),
                     has_any(line, {" !!! ", "(pending)"}) ? RunnerResult::skipped : RunnerResult::passed);
    }
    return true;
  }

  std::string suite_;
  bool active_ = false;
};

}  // namespace

std::unique_ptr<HarnessReader> boost_reader(ProgramOutput& output) { return std::make_unique<BoostReader>(output); }
std::unique_ptr<HarnessReader> catch2_reader(ProgramOutput& output) { return std::make_unique<Catch2Reader>(output); }
std::unique_ptr<HarnessReader> scalatest_reader(ProgramOutput& output) {
  return std::make_unique<ScalatestReader>(output);
}

}  // namespace opflake::ingest
