#include <algorithm>
#include <utility>

#include "server/ingest/console/program_output.hpp"
#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

bool is_identifier(std::string_view word, std::string_view also = "") {
  return !word.empty() && !is_digit(word.front()) && std::ranges::all_of(word, [&](char c) {
    return is_word(c) || (c & 0x80) != 0 || also.find(c) != std::string_view::npos;
  });
}

// "test_y (a.C)", Python 3.11's "test_y (a.C.test_y)" and nose's "a.C.test_y" as "a.C.test_y"; empty for other text.
std::string unittest_name(std::string_view text) {
  const std::string_view method = before(text, " ");
  std::string_view scope;
  std::string_view rest;
  if (!scan(text.substr(method.size()), "^ ({}){}", &scope, &rest) || !is_identifier(before(scope, "."))) {
    const std::string_view path = before(method, "(");
    return !path.ends_with(".py") && has(path, ".") && has(path, "est") && is_identifier(path, ".") ? std::string(text)
                                                                                                    : "";
  }
  if (!has(scope, ".") && !method.starts_with("test") && !method.starts_with("setUp")) return "";
  skip(scope, "__main__.");
  std::string name(scope);
  if (!name.ends_with("." + std::string(method))) name.append(".").append(method);
  return rest.starts_with('(') || rest.starts_with('[') ? name.append(" ").append(rest) : name;  // a subtest
}

/// unittest and nose.
class UnittestReader : public HarnessReader {
 public:
  using HarnessReader::HarnessReader;

  LiteralSet::Group cues() const override { return {" ..."}; }
  bool sees_every_line() const override { return true; }

  bool read(std::string_view line, bool cued) override {
    const bool after_rule = std::exchange(after_rule_, line.front() == '=' && is_rule(line, '='));
    const std::string_view previous = std::exchange(previous_, line);
    if (after_rule_ && output_.owned_by(*this) && detailed_) output_.end();
    if (ran_ && read_totals(line)) return true;
    if ((line.front() == 'F' || line.front() == 'E') && read_detail(line, after_rule)) return true;
    if (line.front() == 'R' && scan(line, "^Ran {} test{} in ", &ran_, nullptr)) {
      finish_running();
      return true;
    }
    if (line.front() == 't' && !cued) read_retry(line);
    if (output_.in_block() && ((detailed_ && !retrying_) || !output_.owned_by(*this))) return false;
    if (!test_.empty() && !detailed_ && read_outcome(line)) return true;
    if (!cued || line.size() > 4096) return false;
    const std::size_t dots = line.find(" ...");
    // A test's docstring stands between its name and the dots.
    std::string test = unittest_name(line.substr(0, dots));
    if (test.empty() && previous.ends_with(')') && previous.starts_with("test")) test = unittest_name(previous);
    if (test.empty()) return false;
    finish_running();
    output_.begin(*this);
    test_ = latest_ = std::move(test);
    if (!read_outcome(trim(line.substr(dots + 4)))) read_retry(line);
    return true;
  }

  void block_ended() override {
    retrying_ = false;
    if (std::exchange(detailed_, false)) {
      output_.fail({.test = std::exchange(test_, {}), .kind = MentionKind::detail, .text = output_.text()});
    } else if (!test_.empty()) {
      output_.fail_unfinished(std::exchange(test_, {}), output_.text());
    }
  }

  void output_ended() override { ran_.reset(); }

 private:
  // The run went on, so the test did not die: its result is lost in its output, or its subtests gave theirs.
  void finish_running() {
    if (!detailed_) test_.clear();
    if (output_.owned_by(*this)) output_.end();
  }

  // PyTorch prints the traceback of an attempt that it will retry at once, among the progress lines.
  void read_retry(std::string_view line) {
    if (latest_.empty() || !has(line, " - num_retries_left") || has(line, "succeeded")) return;
    finish_running();
    output_.begin(*this);
    test_ = latest_;
    detailed_ = retrying_ = true;
  }

  bool read_detail(std::string_view line, bool after_rule) {
    if (!skip(line, "FAIL: ") && !skip(line, "ERROR: ") && !skip(line, "FAIL [") && !skip(line, "ERROR ["))
      return false;
    if (!line.empty() && is_digit(line.front()) && has(line, "s]: ")) line = after(line, "s]: ");
    std::string test = unittest_name(line);
    if (!after_rule && (test.empty() || !line.starts_with("test"))) return false;
    finish_running();
    output_.begin(*this);
    test_ = test.empty() ? line : test;
    return detailed_ = true;
  }

  bool read_outcome(std::string_view word) {
    const auto is = [&](std::string_view outcome) { return word == outcome || before(word, " (") == outcome; };
    const bool failed = is("FAIL") || is("ERROR") || is("unexpected success");
    const bool skipped = starts_with_any(word, {"skipped '", "skipped \"", "SKIP", "skip ("}) || is("expected failure");
    if (!failed && !skipped && !is("ok")) return false;
    std::string test = std::exchange(test_, {});
    std::string output = failed ? output_.captured_output() : "";
    output_.end();
    if (failed) {
      output_.fail({.test = std::move(test), .text = std::move(output)});
    } else {
      output_.record(std::move(test), skipped ? RunnerResult::skipped : RunnerResult::passed);
    }
    return true;
  }

  // "FAILED (failures=1, skipped=79)"
  bool read_totals(std::string_view line) {
    if (line != "OK" && !line.starts_with("OK (") && !line.starts_with("FAILED (")) return false;
    Counts totals{.total = *std::exchange(ran_, {})};
    for (std::string_view items = after(line, "("); !items.empty();) {
      std::string_view word;
      std::int64_t count = 0;
      if (!scan(take_until(items, ','), "^{}={}", &word, &count)) continue;
      const bool failed = word == "failures" || word == "errors" || word == "unexpected successes";
      (failed ? totals.failed : totals.skipped) += count;
    }
    output_.end_run(totals);
    return true;
  }

  std::string test_;
  std::string latest_;
  std::string_view previous_;
  std::optional<std::int64_t> ran_;
  bool detailed_ = false;  // the block is a failure's traceback, and not a running test's output
  bool retrying_ = false;
  bool after_rule_ = false;
};

}  // namespace

std::unique_ptr<HarnessReader> unittest_reader(ProgramOutput& output) {
  return std::make_unique<UnittestReader>(output);
}

}  // namespace opflake::ingest
