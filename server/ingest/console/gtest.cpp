#include <algorithm>
#include <utility>

#include "server/ingest/console/program_output.hpp"
#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

/// GoogleTest, and Abseil's Python tests, which print the same markers.
class GtestReader : public HarnessReader {
 public:
  using HarnessReader::HarnessReader;

  LiteralSet::Group cues() const override {
    return {"[====",      "[----",     "[ RUN ",     " OK ]",     " FAILED ]",         " FAILED  ]",
            " SKIPPED ]", " PASSED ]", " PASSED  ]", ": Failure", "Google Test filter"};
  }

  bool read(std::string_view line, bool /*cued*/) override {
    if (std::string_view rest = line; skip(rest, "[====")) return read_banner(trim(after(rest, "]")));
    if (line.front() == 'N' && line.starts_with("Note: Google Test filter")) filtered_ = true;
    if (line.back() == 'e' && in_run_ && running_.empty() && !outside_ && line.ends_with(": Failure")) {
      output_.begin(*this);
      return outside_ = true;
    }
    if (outside_ && line.starts_with("[---")) output_.end();
    // A test's output may leave its line unfinished, so the marker can stand anywhere.
    std::size_t at = line.find("[ ");
    for (int tries = 0; at != std::string_view::npos && tries < 4; at = line.find("[ ", at + 1), ++tries) {
      const std::string_view marker = line.substr(at + 1, 12);
      const std::size_t close = marker.find(']');
      if (close != std::string_view::npos &&
          read_marker(trim(marker.substr(0, close)), trim(line.substr(at + close + 2))))
        return true;
    }
    return false;
  }

  void block_ended() override {
    if (!running_.empty()) output_.fail_unfinished(std::exchange(running_, {}), output_.text());
    if (std::exchange(outside_, false))
      output_.note_gap("A set-up or tear-down failed, outside any test.\n" + output_.text());
  }

  void output_ended() override {
    close_run();
    in_run_ = false;
  }

 private:
  bool read_banner(std::string_view text) {
    std::int64_t count = 0;
    if (text.starts_with("Running ")) {
      close_run();
      scan(text, "^Running {} test", &count);
      output_.start_run(count);
      if (!std::exchange(filtered_, false)) output_.identify("program", text);
      in_run_ = true;
    } else if (scan(text, "^{} test", &count) && has(text, " ran.")) {
      output_.end();
      totals_ = Counts{.total = count};
      listed_ = 0;
      // --gtest_fail_fast reports the tests that it did not run as skipped.
      if (std::exchange(in_run_, false) && !last_skipped_) output_.note_all_ran();
    }
    return true;
  }

  bool read_marker(std::string_view marker, std::string_view text) {
    const std::string_view test = before(before(text, ", where"), " ");
    std::int64_t count = 0;
    if (marker == "RUN") {
      close_run();
      output_.begin(*this);
      running_ = test;
      last_skipped_ = false;
    } else if (marker != "OK" && marker != "FAILED" && marker != "SKIPPED" && marker != "PASSED") {
      return false;
    } else if (scan(text, "^{} test", &count)) {
      read_count(marker, count);
    } else if (text.ends_with(": SetUpTestSuite or TearDownTestSuite")) {
      output_.note_gap(text);
    } else if (marker == "FAILED" && !test.empty()) {
      read_failure(std::string(test), text);
    } else if (!test.empty() && !(totals_ && marker == "SKIPPED")) {
      running_.clear();
      last_skipped_ = marker != "OK";
      output_.end();
      output_.record(std::string(test), marker == "OK" ? RunnerResult::passed : RunnerResult::skipped);
    }
    return true;
  }

  void read_count(std::string_view marker, std::int64_t count) {
    if (!totals_) totals_.emplace();
    if (marker == "FAILED") totals_->failed = count;
    if (marker == "SKIPPED") totals_->skipped = count;
    counted_ += count;
    if (marker == "PASSED" && counted_ == totals_->total) return close_run();
    totals_->total = std::max(totals_->total, counted_);
  }

  void read_failure(std::string test, std::string_view line) {
    if (totals_ || (running_.empty() && !line.ends_with("ms)"))) {
      output_.fail({.test = std::move(test), .kind = MentionKind::summary, .text = std::string(after(line, ", "))});
      if (totals_ && ++listed_ >= totals_->failed) close_run();
      return;
    }
    running_.clear();
    output_.fail({.test = std::move(test), .text = output_.end_with_line(true)});
  }

  void close_run() {
    if (totals_) output_.end_run(*std::exchange(totals_, {}));
    counted_ = listed_ = 0;
  }

  std::string running_;
  std::optional<Counts> totals_;  // set while the closing lines are read
  std::int64_t counted_ = 0;
  std::int64_t listed_ = 0;
  bool in_run_ = false;
  bool last_skipped_ = false;
  bool filtered_ = false;  // the next run selects tests, as a retry does
  bool outside_ = false;   // the block is a failure outside any test
};

}  // namespace

std::unique_ptr<HarnessReader> gtest_reader(ProgramOutput& output) { return std::make_unique<GtestReader>(output); }

}  // namespace opflake::ingest
