// Runners that name a test by its op and parameters, and print its figures before its verdict.

#include <algorithm>

#include "server/ingest/console/program_output.hpp"
#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

class OpSuiteReader : public HarnessReader {
 public:
  using HarnessReader::HarnessReader;

  void block_ended() override {
    if (!running_.empty() && output_.settling()) output_.fail_unfinished(running_, output_.text());
    running_.clear();
  }

 protected:
  bool start(std::string test) {
    output_.begin(*this);
    running_ = std::move(test);
    return true;
  }

  std::string running_;
  bool listing_ = false;  // the failures again, at the end
};

class BenchdnnReader : public OpSuiteReader {
 public:
  using OpSuiteReader::OpSuiteReader;

  LiteralSet::Group cues() const override { return {"run: --", "tests:", "Failed cases summary", "__REPRO"}; }

  bool read(std::string_view line, bool /*cued*/) override {
    if (line.front() == 'r' && skip(line, "run: --")) return start("--" + std::string(line));
    if (line.front() == 't' && line.starts_with("tests:")) return read_totals(line);
    if (line.front() == '=' && has(line, "Failed cases summary")) return listing_ = true;
    std::int64_t number = 0;
    std::string_view status;
    std::string_view problem;
    if (!is_digit(line.front()) || !has(line, "__REPRO") ||
        !scan(line, "^{}:{}__REPRO: {}", &number, &status, &problem))
      return false;
    const bool passed = starts_with_any(status, {"PASSED", "MISTRUSTED", "EXECUTED"});
    const bool skipped = starts_with_any(status, {"SKIPPED", "LISTED", "INITIALIZED"});
    running_.clear();
    std::string text = output_.end_with_line(!passed && !skipped && !listing_);
    if (passed || skipped) {
      output_.record(std::string(problem), passed ? RunnerResult::passed : RunnerResult::skipped);
    } else {
      output_.fail({std::string(problem), listing_ ? MentionKind::summary : MentionKind::progress, std::move(text)});
    }
    return true;
  }

 private:
  bool read_totals(std::string_view line) {
    Counts totals;
    if (!scan(line, "^tests:{} passed:{} skipped:{}", &totals.total, nullptr, &totals.skipped)) return false;
    scan(line, "failed:{}", &totals.failed);
    output_.end_run(totals);
    listing_ = false;
    return true;
  }
};

/// ggml's test-backend-ops: "[OP] NMSE = 0.1 > 0.0005   OP(type=f32,n=4): FAIL".
class GgmlReader : public OpSuiteReader {
 public:
  using OpSuiteReader::OpSuiteReader;

  LiteralSet::Group cues() const override { return {"):"}; }
  bool sees_every_line() const override { return true; }

  bool read(std::string_view line, bool cued) override {
    if (line == "Failing tests:") return listing_ = true;
    if (is_digit(line.front()) && line.ends_with(" tests passed")) {
      listing_ = false;
      return true;
    }
    // Other output may land behind a verdict. That can hide a pass, but not a failure.
    const bool failed = line.ends_with("FAIL") || (cued && has(after(line, "):"), " FAIL"));
    const bool verdict = failed || line.ends_with("OK");
    if (!verdict && !cued && (!listing_ || line.back() != ')')) return listing_ = false;
    const std::string_view test = op_call(line);
    if (listing_ && !test.empty() && line.ends_with(')')) return true;
    if (test.empty() || !has(line, "):")) {
      // Its own output came between the case and the verdict.
      return verdict && !running_.empty() && finish(running_, line, failed);
    }
    if (verdict || has(line, "not supported")) return finish(std::string(test), line, failed);
    if (line.starts_with(test)) start(std::string(test));
    return true;
  }

 private:
  static std::string_view op_call(std::string_view line) {
    const std::size_t close = line.ends_with(')') && !has(line, "):") ? line.size() - 1 : line.find("):");
    const std::size_t equals = line.rfind('=', close);
    if (close == std::string_view::npos || equals == std::string_view::npos) return {};
    const std::size_t start = line.rfind(' ', close) + 1;
    const std::string_view call = line.substr(start, close + 1 - start);
    const std::string_view op = before(call, "(");
    const bool capitals = std::ranges::all_of(op, [](char c) { return is_word(c) && c < 'a'; });
    return !op.empty() && capitals && has(call, "=") ? call : std::string_view();
  }

  bool finish(std::string test, std::string_view line, bool failed) {
    running_.clear();
    std::string text = output_.end_with_line(failed);
    if (failed) {
      output_.fail({.test = std::move(test), .text = std::move(text)});
    } else {
      output_.record(std::move(test), line.ends_with("OK") ? RunnerResult::passed : RunnerResult::skipped);
    }
    return true;
  }
};

}  // namespace

std::unique_ptr<HarnessReader> benchdnn_reader(ProgramOutput& output) {
  return std::make_unique<BenchdnnReader>(output);
}
std::unique_ptr<HarnessReader> ggml_reader(ProgramOutput& output) { return std::make_unique<GgmlReader>(output); }

}  // namespace opflake::ingest
