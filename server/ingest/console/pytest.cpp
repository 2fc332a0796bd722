#include <fmt/format.h>

#include <utility>

#include "server/ingest/console/names.hpp"
#include "server/ingest/console/program_output.hpp"
#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

// Removes a node id from the front. Its parameters may hold blanks and brackets.
std::string_view take_node(std::string_view& line) {
  std::size_t end = before(before(line, " "), "[").size();
  for (int depth = 0; end < line.size() && (depth > 0 || line[end] != ' '); ++end) {
    if (line[end] == '[') ++depth;
    if (line[end] == ']') --depth;
  }
  const std::string_view node = line.substr(0, end);
  line = trim_front(line.substr(end));
  return node;
}

bool starts_with_node(std::string_view line) { return has(before(line.substr(0, 512), " "), ".py::"); }

class PytestReader : public HarnessReader {
 public:
  using HarnessReader::HarnessReader;

  LiteralSet::Group cues() const override { return {".py"}; }
  bool sees_every_line() const override { return true; }

  bool read(std::string_view line, bool cued) override {
    const char first = line.front();
    // It is surer than the count of collected tests, since plugins drop some without saying so.
    if (line.back() == ']' && line.ends_with("[100%]")) all_ran_ = true;
    if (first == '=' && line.ends_with('=')) return read_heading(title(line, '='));
    if (first == '_' && line.ends_with('_')) return read_test_heading(title(line, '_'));
    if (is_digit(first) && read_totals(line)) return true;
    if (first == 'n' && line.starts_with("no tests ran in ")) return read_totals(line);
    if (first == '[' && line.starts_with("[gw")) return read_worker_result(line);
    if (first == '!' && line.starts_with("!!!")) return read_interruption(title(line, '!'));
    if (first == 'I' && line.starts_with("INTERNALERROR>")) {
      if (output_.owned_by(*this)) close();
      output_.note_gap(line);
      return true;
    }
    if (part_ == Part::progress && !output_.in_block()) read_session_line(line);
    const bool capitals = first >= 'E' && first <= 'X' && line.size() > 4 && line[1] >= 'A' && line[1] <= 'Z';
    if (capitals && (read_failed_subtest(line) || read_result(line))) return true;
    if (part_ != Part::progress || !cued) return false;
    if (starts_with_node(line)) return read_progress(line);
    if (subject_.empty() && line.ends_with("%]")) subject_ = before(line, " ");
    return false;
  }

  void block_ended() override {
    if (!open_) return;
    Mention mention = *std::exchange(open_, {});
    if (mention.kind == MentionKind::progress) {
      // With xdist, many tests start before any ends.
      if (output_.settling() || !ending_own_block_) output_.fail_unfinished(std::move(mention.test), output_.text());
      return;
    }
    const std::string text = output_.text();
    mention.text.append(after(text, "\n"));
    std::string_view node;
    if (scan(mention.text, "crashed while running '{}'", &node)) {
      mention.test = dotted_node(node);
      mention.text += crash_dump_;
    }
    if (mention.kind == MentionKind::detail) mention.module = module_in_traceback(mention.text);
    output_.fail(std::move(mention));
  }

  void output_ended() override {
    part_ = Part::progress;
    crash_dump_.clear();
    platform_.clear();
    collected_ = 0;
    all_ran_ = false;
  }

 private:
  enum class Part { progress, failures, reruns, summary, other };

  static std::string_view title(std::string_view line, char rule) {
    const std::size_t start = line.find_first_not_of(rule);
    if (start == std::string_view::npos || line[start] != ' ') return {};
    return trim(line.substr(start, line.find_last_not_of(rule) + 1 - start));
  }

  static Part part_named(std::string_view heading) {
    if (heading == "FAILURES" || heading == "ERRORS") return Part::failures;
    if (heading == "RERUNS") return Part::reruns;
    return heading == "short test summary info" ? Part::summary : Part::other;
  }

  void open(Mention mention) {
    close();
    output_.begin(*this);
    open_ = std::move(mention);
  }

  void close() {
    ending_own_block_ = true;
    output_.end();
    ending_own_block_ = false;
  }

  // An xdist worker's dump comes long before the failure that names its test.
  void keep_crash_dump() {
    const std::string earlier = output_.text();
    if (has(earlier, "Fatal Python error")) crash_dump_ = earlier.substr(earlier.find("Fatal Python error"), 2048);
  }

  // The header, and the progress of a run that does not name its tests.
  void read_session_line(std::string_view line) {
    const bool percent = line.back() == ']' && line.ends_with("%]");
    if (percent || line.back() == '.' || line.back() == 'F' || line.back() == 'E') {
      std::string_view marks = percent ? trim(line.substr(0, line.rfind('['))) : line;
      if (const std::size_t file = marks.find(".py "); file != std::string_view::npos) marks.remove_prefix(file + 4);
      const std::size_t last = marks.find_last_of(".FE");
      if (last != std::string_view::npos && (percent || marks.size() > 3) &&
          marks.find_first_not_of(".FEsxXRu,") == std::string_view::npos)
        output_.note_progress(marks[last] != '.');
    }
    if (!in_header_) return;
    if (line.starts_with("platform ")) platform_ = line;
    if (line.starts_with("rootdir: ") || line.starts_with("cachedir: "))
      output_.identify("session", platform_.append(line));
    in_header_ = !scan(line, "/ {} selected", &collected_) && !scan(line, "collected {} item", &collected_) &&
                 !scan(line, "workers [{} item", &collected_);
  }

  // "!!! KeyboardInterrupt !!!", "!!! stopping after 1 failures !!!"
  bool read_interruption(std::string_view reason) {
    if (!has_any(reason, {"Interrupt", "Exit: ", "stopping after ", "session-timeout"})) return false;
    if (output_.owned_by(*this)) close();
    if (!has(reason, "Exit: ") && has_any(reason, {"stopping after ", " during collection", "Test failed"})) {
      if (!all_ran_) output_.note_cut_short();
      if (has(reason, "Interrupted")) output_.note_failure_status(2);
    } else {
      output_.note_gap(fmt::format("pytest was interrupted before the end of its tests: {}", reason));
    }
    collected_ = 0;
    return true;
  }

  bool read_heading(std::string_view heading) {
    if (heading == "test session starts") {
      output_.start_run();
      output_ended();
      return in_header_ = true;
    }
    if (heading.empty() || read_totals(heading)) return !heading.empty();
    const Part part = part_named(heading);
    const bool known = starts_with_any(heading, {"warnings summary", "PASSES", "XFAILURES", "XPASSES", "slowest ",
                                                 "rerun test summary", "tests coverage"});
    if (part == Part::other && !known) return false;
    if (part_ == Part::progress && part == Part::failures) keep_crash_dump();
    close();
    part_ = heading.starts_with("rerun") ? Part::summary : part;
    return true;
  }

  bool read_test_heading(std::string_view heading) {
    // "_ _ _" separates a traceback's frames.
    if (heading.empty() || heading.starts_with("_ ") || heading == "_" || heading == "summary") return false;
    if (part_ == Part::other ||
        (part_ != Part::failures && part_ != Part::reruns && !has_any(heading, {"test", "Test"})))
      return false;
    if (part_ != Part::reruns) part_ = Part::failures;
    const bool file = skip(heading, "ERROR collecting ");
    if (file) output_.note_cut_short();
    if (!skip(heading, "ERROR at setup of ")) skip(heading, "ERROR at teardown of ");
    const bool node = file || starts_with_node(heading);
    open({.test = node ? dotted_node(heading) : std::string(heading),
          .kind = MentionKind::detail,
          .retried = part_ == Part::reruns});
    return true;
  }

  bool read_progress(std::string_view line) {
    std::string test = dotted_node(take_node(line));
    if (skip(line, "<- ")) take_node(line);
    if (line.starts_with("('RERUN'")) line = "RERUN";  // as PyTorch's plugin prints it
    if (!record_word(before(line, " "), test)) open({.test = std::move(test)});
    return true;
  }

  bool read_worker_result(std::string_view line) {
    std::string_view word;
    if (!scan(line, "%] {} {}", &word, &line) || !starts_with_node(line)) return false;
    std::string test = dotted_node(take_node(line));
    return record_word(word, test);
  }

  // "SUBFAILED(n=7) a.py::test_b - message", in the summary.
  bool read_failed_subtest(std::string_view line) {
    if (!skip(line, "SUBFAILED") || part_ != Part::summary || !has(line, ".py::")) return false;
    const std::size_t start = line.rfind(' ', line.find(".py::")) + 1;
    const std::string_view parameters = trim(line.substr(0, start));
    line.remove_prefix(start);
    const std::string test = dotted_node(take_node(line));
    open_summary(test + " " + std::string(parameters), line, false);
    return true;
  }

  void open_summary(std::string test, std::string_view message, bool retried) {
    skip(message, "- ");
    open({.test = std::move(test),
          .kind = MentionKind::summary,
          .text = std::string(message) + "\n",
          .retried = retried});
  }

  // A word alone ends a test whose output came between; with a node id it is a line of the summary.
  bool read_result(std::string_view line) {
    const std::string_view word = take_until(line, ' ');
    if (word.size() > 7 || word.size() < 5) return false;
    if (line.starts_with('[') && has(line.substr(0, 16), "s] ")) line = after(line, "s] ");
    const bool node = starts_with_node(line) || (word == "ERROR" && before(line, " ").ends_with(".py"));
    if (!node) {
      if (!open_ || open_->kind != MentionKind::progress ||
          !(trim(line).empty() || starts_with_any(trim(line), {"[", "("})))
        return false;
      std::string test = open_->test;
      return record_word(word, test);
    }
    const bool failed = word == "FAILED" || word == "ERROR";
    if (!failed && word != "RERUN") {
      if (word != "PASSED" && word != "XFAIL" && word != "XPASS") return false;
      close();
      if (!verbose_)
        output_.record(dotted_node(take_node(line)), word == "XFAIL" ? RunnerResult::skipped : RunnerResult::passed);
      return true;
    }
    if (!starts_with_node(line)) output_.note_cut_short();  // a whole file
    std::string test = dotted_node(take_node(line));
    open_summary(std::move(test), line, !failed);
    return true;
  }

  // Takes `test` if the word is a result.
  bool record_word(std::string_view word, std::string& test) {
    const bool failed = word == "FAILED" || word == "ERROR" || word == "RERUN";
    const bool skipped = word == "SKIPPED" || word == "XFAIL" || word == "xfail";
    if (!failed && !skipped && word != "PASSED" && word != "XPASS") return false;
    // Without capture, a test's output stands between its name and its result.
    if (failed) keep_crash_dump();
    std::string output = failed && open_ && open_->test == test ? output_.captured_output() : "";
    close();
    verbose_ = true;
    if (failed) {
      output_.fail({.test = std::move(test), .text = std::move(output), .retried = word == "RERUN"});
    } else {
      output_.record(std::move(test), skipped ? RunnerResult::skipped : RunnerResult::passed);
    }
    return true;
  }

  // "2 failed, 7 passed, 1 warning in 19.84s"
  bool read_totals(std::string_view line) {
    if (line.size() > 200 || !has_any(line, {"passed", "failed", "skipped", "error", "deselected", "no tests ran"}))
      return false;
    const std::string_view duration = after(line, " in ");
    if (duration.empty() || !is_digit(duration.front()) || !has(duration, "s")) return false;
    Counts totals;
    std::int64_t retries = 0;
    for (std::string_view items = before(line, " in "); !items.empty() && items != "no tests ran";) {
      std::int64_t count = 0;
      std::string_view word;
      if (!scan(trim(take_until(items, ',')), "^{} {}", &count, &word)) return false;
      const bool failed = word == "failed" || word.starts_with("error");
      const bool skipped = word == "skipped" || word == "xfailed";
      retries += word == "rerun" ? count : 0;
      totals.failed += failed ? count : 0;
      totals.skipped += skipped ? count : 0;
      totals.total += failed || skipped || word == "passed" || word == "xpassed" ? count : 0;
    }
    if (output_.in_block()) close();
    const bool all_ran = std::exchange(all_ran_, false) || (collected_ > 0 && totals.total >= collected_);
    if (all_ran) output_.note_all_ran();
    if (!all_ran && collected_ > 0 && totals.failed > 0) output_.note_cut_short();
    if (!all_ran && collected_ > 0 && totals.failed == 0 && !output_.has_gap())
      output_.note_gap(fmt::format("pytest collected {} tests, and reported {}.", collected_, totals.total));
    collected_ = 0;
    in_header_ = false;
    output_.end_run(totals, std::exchange(subject_, {}), retries);
    part_ = Part::progress;
    verbose_ = false;
    return true;
  }

  Part part_ = Part::progress;
  std::optional<Mention> open_;  // whose text the current block is
  std::string subject_;
  std::string crash_dump_;
  std::string platform_;
  std::int64_t collected_ = 0;
  bool all_ran_ = false;
  bool in_header_ = false;
  bool verbose_ = false;
  bool ending_own_block_ = false;
};

}  // namespace

std::unique_ptr<HarnessReader> pytest_reader(ProgramOutput& output) { return std::make_unique<PytestReader>(output); }

}  // namespace opflake::ingest
