// Follows a harness by the table of its lines in harnesses.cpp.

#include <algorithm>
#include <array>
#include <utility>

#include "server/ingest/console/harnesses.hpp"
#include "server/ingest/console/program_output.hpp"
#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

struct MatchedLine {
  std::string test;
  Counts counts;
};

std::optional<MatchedLine> match_form(const LineForm& form, std::string_view line) {
  constexpr std::size_t kLongestLine = 4096;
  std::array<re2::StringPiece, 6> groups;
  line = line.substr(0, kLongestLine);
  const RE2& pattern = *form.pattern;
  if (!has(line, form.cue) || !pattern.Match(line, 0, line.size(), RE2::ANCHOR_START, nullptr, 0)) return std::nullopt;
  const int count = pattern.NumberOfCapturingGroups();
  pattern.Match(line, 0, line.size(), RE2::ANCHOR_START, groups.data(), count + 1);
  MatchedLine matched;
  std::optional<std::int64_t> total;
  for (int i = 1; i <= count; ++i) {
    const std::string_view text(groups[i].data(), groups[i].size());
    const auto name = pattern.CapturingGroupNames().find(i);
    if (text.empty()) continue;
    if (name == pattern.CapturingGroupNames().end()) {
      matched.test.append(matched.test.empty() ? "" : ".").append(text);
      continue;
    }
    const std::int64_t number = read_integers(text).front();
    if (name->second == "total") total = number;
    matched.counts += {number, name->second == "failed" || name->second == "errors" ? number : 0,
                       name->second == "skipped" ? number : 0};
  }
  matched.counts.total = total.value_or(matched.counts.total);
  return matched;
}

class TabledReader : public HarnessReader {
 public:
  TabledReader(ProgramOutput& output, const HarnessForms& harness) : HarnessReader(output), harness_(harness) {}

  LiteralSet::Group cues() const override {
    LiteralSet::Group cues;
    for (const LineForm& form : harness_.forms) cues.push_back(form.cue);
    return cues;
  }

  bool read(std::string_view line, bool /*cued*/) override {
    // What another runner's test prints is that test's text.
    if (output_.in_block() && !output_.owned_by(*this)) return false;
    const auto [lead, end] = harness_.plain_pass;
    if (std::string_view test = line; !lead.empty() && skip(test, lead) && test.ends_with(end)) {
      test.remove_suffix(end.size());
      if (!test.empty() && !has(test, " ")) return follow(LineRole::passed, {std::string(test)}, line);
    }
    for (const LineForm& form : harness_.forms) {
      if (std::optional<MatchedLine> matched = match_form(form, line))
        return follow(form.role, std::move(*matched), line);
    }
    return false;
  }

  void block_ended() override {
    if (!running_.empty() && output_.settling()) output_.fail_unfinished(running_, output_.text());
    running_.clear();
    if (!failing_) return;
    Mention mention = *std::exchange(failing_, {});
    mention.text += output_.text();
    if (has(mention.text, harness_.failure_mark)) output_.fail(std::move(mention));
  }

  void output_ended() override {
    if (const std::optional<Counts> checks = std::exchange(checks_, {})) {
      const std::int64_t unnamed = output_.has_failures() ? 0 : std::min<std::int64_t>(checks->failed, 1);
      output_.end_run({checks->total - checks->failed + unnamed, unnamed, checks->skipped});
    }
    detailed_.clear();
    after_run_.clear();
  }

 private:
  bool follow(LineRole role, MatchedLine matched, std::string_view line) {
    std::string test = std::move(matched.test);
    if (harness_.local_names) test = output_.in_program(test);
    if (test.empty()) test = running_;
    switch (role) {
      case LineRole::names_program:
        output_.identify("program", test);
        break;
      case LineRole::starts_run:
        output_.start_run();
        output_ended();
        break;
      case LineRole::starts_test:
        output_.begin(*this);
        running_ = std::move(test);
        break;
      case LineRole::passed:
      case LineRole::skipped:
        output_.end_with_line(false);
        output_.record(std::move(test), role == LineRole::passed ? RunnerResult::passed : RunnerResult::skipped);
        break;
      case LineRole::failed_after_text:
        if (test.empty()) return false;
        output_.fail({.test = std::move(test), .text = output_.end_with_line(true)});
        break;
      case LineRole::expected_failure:
        if (failing_) output_.record(std::exchange(failing_, {})->test, RunnerResult::skipped);
        break;
      case LineRole::ends_run:
        output_.end_run(matched.counts);
        after_run_ = std::exchange(detailed_, {});
        break;
      case LineRole::counts_checks:
        checks_ = matched.counts;
        [[fallthrough]];
      case LineRole::ends_text:
        if (output_.owned_by(*this)) output_.end();
        return checks_.has_value();
      case LineRole::hints_failure:
        output_.hint_failure();
        return false;
      default:
        return begin_failure(role, std::move(test), line);
    }
    return true;
  }

  bool begin_failure(LineRole role, std::string test, std::string_view line) {
    // Julia names no test outside a test set, but gives the file.
    if (test.empty()) test = before(line.substr(line.find_last_of("/\\ ") + 1), ":");
    if (test.empty() || (test.starts_with('[') && test.ends_with(']') && !has(test, " "))) return false;
    // A closing list repeats the failures, and each failed check of a test may have a heading of its own.
    if (after_run_.contains(test) || (failing_ && failing_->test == test && !line.starts_with("TRY "))) return true;
    const bool again = !detailed_.insert(test).second;
    std::string output = running_ == test ? output_.text() : "";
    output_.begin(*this);
    MentionKind kind = MentionKind::progress;
    if (role == LineRole::detail) kind = again ? MentionKind::summary : MentionKind::detail;
    failing_ = Mention{std::move(test), kind, std::move(output), role == LineRole::retried};
    return true;
  }

  const HarnessForms& harness_;
  std::string running_;
  std::optional<Mention> failing_;  // whose text the current block is
  std::optional<Counts> checks_;
  std::set<std::string> detailed_;   // in this run
  std::set<std::string> after_run_;  // in the run that has just ended
};

}  // namespace

std::unique_ptr<HarnessReader> tabled_reader(ProgramOutput& output, const HarnessForms& harness) {
  return std::make_unique<TabledReader>(output, harness);
}

}  // namespace opflake::ingest
