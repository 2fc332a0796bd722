#include <fmt/format.h>
#include <re2/re2.h>

#include <utility>

#include "server/ingest/console/program_output.hpp"
#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

/// The testers of the reference BLAS and LAPACK. Each prints a routine's failures, and then names the routine.
class NetlibReader : public HarnessReader {
 public:
  using HarnessReader::HarnessReader;

  LiteralSet::Group cues() const override {
    return {"PASSED THE",         "FAILED ON CALL",    "FAILED THE TESTS", "FATAL ERROR - ",
            "BUT WITH MAXIMUM",   "COMPLETED THE",     "the threshold",    "RATIO IS LESS THAN",
            "ratio is less than", "subprogram number", "----- PASS -----", "CASE  N INCX"};
  }

  bool read(std::string_view line, bool /*cued*/) override {
    static const RE2 threshold(R"((?i)ratio is less than +([\d.]+))");
    static const RE2 passed(
        R"(^(\w+) +PASSED THE .*COMPUTATIONAL|^All tests for (\w+)(?: routines| auxiliary routine|( drivers))? +passed)");
    static const RE2 failed(
        R"(^\*+ (\w+) +FAILED (?:ON CALL|THE TESTS)|\b(\w+)(?: auxiliary routine|( drivers))?: +\d+ out of +\d+ tests failed to pass)");
    static const RE2 subprogram(R"(subprogram number +\d+ +(\w+))");
    if (output_.in_block() && !output_.owned_by(*this)) return false;
    line = line.substr(0, 256);
    std::string name;
    std::string other_name;
    std::string kind;
    if (RE2::PartialMatch(line, threshold, &threshold_) || RE2::PartialMatch(line, subprogram, &routine_) ||
        RE2::PartialMatch(line, R"(^(\w+) +COMPLETED THE)", &routine_)) {
      output_.end();
    } else if (RE2::PartialMatch(line, passed, &name, &other_name, &kind) || has(line, "----- PASS -----")) {
      output_.end_with_line(false);
      name += other_name + kind;
      passed_.push_back(output_.in_program(name.empty() ? routine_ : name));
    } else if (RE2::PartialMatch(line, failed, &name, &other_name, &kind)) {
      begin_failure(name + other_name + kind, output_.in_block() ? "" : output_.text());
    } else if (has_any(line, {"CASE  N INCX", "BUT WITH MAXIMUM"}) && !routine_.empty()) {
      if (failing_.empty()) begin_failure(routine_, "");
    } else if (has_any(line, {"TESTS ABANDONED", "FATAL ERROR - "})) {
      output_.end();
      if (has(line, "TESTS ABANDONED")) output_.note_cut_short();
    } else {
      return false;
    }
    return true;
  }

  void block_ended() override {
    if (failing_.empty()) return;
    // LAPACK's line closes a routine's text, so what follows it belongs to the next.
    std::string block = output_.text();
    const std::string_view closing = before(block, "\n");
    const bool closes = has(closing, "the threshold");
    std::string text = std::exchange(earlier_, closes ? std::string(after(block, "\n")) : "");
    text.append(closes ? closing : block) += '\n';
    if (!threshold_.empty())
      text.insert(0, fmt::format("Routines pass if the test ratio is less than {}\n", threshold_));
    failed_.insert(failing_);
    output_.fail({.test = std::exchange(failing_, {}), .text = std::move(text)});
  }

  // CBLAS tests each routine in two layouts, and a pass in one is no retry of the other.
  void output_ended() override {
    for (std::string& test : std::exchange(passed_, {})) {
      if (failed_.insert(test).second) output_.record(std::move(test), RunnerResult::passed);
    }
    failed_.clear();
    earlier_.clear();
  }

 private:
  void begin_failure(const std::string& routine, std::string text) {
    const bool follows_failure = output_.in_block();
    output_.begin(*this);
    if (!follows_failure) earlier_ = std::move(text);
    failing_ = output_.in_program(routine);
  }

  std::string threshold_;
  std::string routine_;  // that is being tested, where the tester says so first
  std::string failing_;
  std::string earlier_;  // what the failing routine printed above its name
  std::vector<std::string> passed_;
  std::set<std::string> failed_;
};

}  // namespace

std::unique_ptr<HarnessReader> netlib_reader(ProgramOutput& output) { return std::make_unique<NetlibReader>(output); }

}  // namespace opflake::ingest
