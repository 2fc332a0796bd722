#include <algorithm>
#include <map>
#include <utility>

#include "server/ingest/console/program_output.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/text/shorten.hpp"

namespace opflake::ingest {
namespace {

/// `go test`. It names the package only after its tests, so their results wait for that line.
class GoReader : public HarnessReader {
 public:
  using HarnessReader::HarnessReader;

  LiteralSet::Group cues() const override {
    return {"=== RUN", "=== CONT", "=== NAME", "--- PASS: ", "--- FAIL: ", "--- SKIP: ", "ok  ", "FAIL\t", "FAIL  "};
  }

  bool read(std::string_view line, bool /*cued*/) override {
    if (output_.in_block() && !output_.owned_by(*this)) return false;
    if (skip(line, "=== RUN") || skip(line, "=== CONT") || skip(line, "=== NAME")) {
      if (trim(line).empty()) return false;  // the log was cut here
      output_.begin(*this);
      speaker_ = trim(line);
      unfinished_.try_emplace(speaker_);
      return true;
    }
    if (starts_with_any(line, {"--- PASS: ", "--- FAIL: ", "--- SKIP: "})) return read_result(line);
    const bool passed = skip(line, "ok  ");
    if (!passed && !skip(line, "FAIL")) return false;
    line = trim(line);
    const std::string_view package = line.substr(0, line.find_first_of(" \t"));
    const std::string_view note = trim(line.substr(package.size()));
    const bool timed = !note.empty() && is_digit(note.front()) && before(before(note, " "), "\t").ends_with('s');
    if (!timed && !starts_with_any(note, {"(cached)", "[build failed]", "[setup failed]"})) return false;
    std::string loose = passed || output_.in_block() ? "" : output_.text() + std::string(line);
    output_.end();
    if (!report(std::string(package) + ".") && !passed) {
      output_.note_cut_short();
      output_.fail({.test = std::string(package), .text = std::move(loose)});
    } else if (passed && !std::exchange(named_any_, false)) {
      output_.record(std::string(package), RunnerResult::passed);
    }
    output_.end_run({});
    output_.note_all_ran();
    return true;
  }

  void block_ended() override {
    // Without -v, a test's messages follow its result.
    std::string& text = speaker_.empty() ? results_.back().text : unfinished_[speaker_];
    if (text.size() < kLongestAttempt && (!speaker_.empty() || results_.back().outcome == RunnerResult::failed))
      text += after(output_.text(), "\n");
    speaker_.clear();
  }

  void output_ended() override {
    if (!results_.empty() || !unfinished_.empty()) report("");
  }

 private:
  struct GoResult {
    std::string test;
    RunnerResult outcome;
    std::string text;
  };

  bool read_result(std::string_view line) {
    const RunnerResult failed_or_passed = line[4] == 'F' ? RunnerResult::failed : RunnerResult::passed;
    const std::string test(before(after(line, ": "), " ("));
    output_.begin(*this);
    auto output = unfinished_.extract(test);
    results_.push_back(
        {test, line[4] == 'S' ? RunnerResult::skipped : failed_or_passed, output ? std::move(output.mapped()) : ""});
    return true;
  }

  // Returns whether any test failed.
  bool report(const std::string& package) {
    std::set<std::string> parents;  // of failed subtests, which fail with them
    const auto add_parents = [&](const std::string& test) {
      for (std::size_t end = test.find('/'); end < 512; end = test.find('/', end + 1))
        parents.insert(test.substr(0, end));
    };
    for (const GoResult& result : results_) {
      if (result.outcome == RunnerResult::failed) add_parents(result.test);
    }
    for (const auto& [test, text] : unfinished_) add_parents(test);
    bool failed = false;
    named_any_ = !results_.empty();
    for (auto& [test, outcome, text] : std::exchange(results_, {})) {
      if (outcome != RunnerResult::failed) {
        output_.record(package + test, outcome);
      } else if (!parents.contains(test) || has(text, ".go:")) {
        if (has(text, "\ngoroutine ")) output_.note_cut_short();  // a panic ends the program
        output_.fail({.test = package + test, .text = std::move(text)});
        failed = true;
      }
    }
    for (auto& [test, text] : std::exchange(unfinished_, {})) {
      if (parents.contains(test) || (failed && trim(text).empty())) continue;
      output_.fail_unfinished(package + test, std::move(text));
      failed = true;
    }
    return failed;
  }

  std::vector<GoResult> results_;
  std::map<std::string, std::string> unfinished_;  // with what each has printed
  std::string speaker_;                            // the running test whose output the block is
  bool named_any_ = false;
};

}  // namespace

std::unique_ptr<HarnessReader> go_reader(ProgramOutput& output) { return std::make_unique<GoReader>(output); }

}  // namespace opflake::ingest
