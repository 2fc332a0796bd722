// Line protocols that any runner can speak: TAP, and TeamCity's service messages.

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "server/ingest/console/names.hpp"
#include "server/ingest/console/program_output.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/text/shorten.hpp"
#include "storage/model/errors.hpp"

namespace opflake::ingest {
namespace {

class TapReader : public HarnessReader {
 public:
  using HarnessReader::HarnessReader;

  bool sees_every_line() const override { return true; }

  bool read(std::string_view line, bool /*cued*/) override {
    const char first = line.front();
    if (first != 'o' && first != 'n' && first != '1' && first != 'T' && first != 'B') return false;
    // Subtests and YAML are indented: they are the text of a test point.
    const std::size_t indent = line.data() - output_.indented_line().data();
    if (active_ && indent > indent_) return false;
    std::int64_t count = 0;
    if (line.starts_with("TAP version ")) {
      output_ended();
      return activate(indent);
    }
    if (scan(line, "^1..{}", &count) && (line.size() < 14 || has(line, "#"))) {
      if (points_ > 0 && planned_) output_ended();
      planned_ = count;
      if (points_ > 0 && points_ >= count) output_ended();
      return activate(indent);
    }
    if (active_ && line.starts_with("Bail out!")) {
      output_.begin(*this);
      if (!output_.has_failures()) failing_ = kJob;
      output_.note_cut_short();
      planned_.reset();
      return true;
    }
    const bool failed = skip(line, "not ");
    if (!skip(line, "ok") || (!line.empty() && (active_ ? is_word(line.front()) : line.front() != ' '))) return false;
    line = trim(line);
    if (!active_ && (indent > 0 || !(line.starts_with("- ") || line == "1" || line.starts_with("1 ") || failed)))
      return false;
    read_point(failed, line);
    return activate(indent);
  }

  void block_ended() override {
    if (!failing_.empty()) output_.fail({.test = std::exchange(failing_, {}), .text = subtests_ + output_.text()});
  }

  void output_ended() override {
    if (output_.owned_by(*this)) output_.end();
    if (planned_ && points_ < *planned_ && !output_.has_failures()) {
      output_.fail_unfinished(std::string(kJob), fmt::format("{} of {} planned tests reported a result.\n{}", points_,
                                                             *planned_, output_.text()));
    }
    if (planned_ && points_ < *planned_) output_.note_cut_short();
    if (active_) output_.end_run({});
    planned_.reset();
    points_ = 0;
    active_ = false;
  }

 private:
  bool activate(std::size_t indent) {
    if (!active_) indent_ = indent;
    return active_ = true;
  }

  void read_point(bool failed, std::string_view line) {
    ++points_;
    line = trim(line.substr(std::min(line.find_first_not_of("0123456789"), line.size())));
    if (skip(line, "-")) line = trim(line);
    std::size_t hash = line.find('#');
    while (hash != std::string_view::npos && !has_directive(line, hash, "skip") && !has_directive(line, hash, "todo"))
      hash = line.find('#', hash + 1);
    std::string test(trim(line.substr(0, hash)));
    if (test.empty()) test = fmt::format("test {}", points_);
    // Descriptions need not be unique, and a repeated one is no retry.
    if (const int uses = ++uses_[test]; uses > 1) test += fmt::format(" ({})", uses);
    const bool todo = hash != std::string_view::npos && has_directive(line, hash, "todo");
    const bool skipped = hash != std::string_view::npos && (failed || !todo);
    std::string subtests = failed && !output_.in_block() ? output_.text() : "";
    output_.end();
    if (!failed || skipped)
      return output_.record(std::move(test), skipped ? RunnerResult::skipped : RunnerResult::passed);
    output_.note_failure_status(++failures_);  // as Perl's tests count them
    output_.begin(*this);
    failing_ = std::move(test);
    subtests_ = has(subtests, "not ok") ? std::move(subtests) : "";
  }

  static bool has_directive(std::string_view line, std::size_t hash, std::string_view word) {
    const bool escaped = hash > 0 && line[hash - 1] == '\\';
    return !escaped && boost::istarts_with(trim_front(line.substr(hash + 1, 16)), word, std::locale::classic());
  }

  std::unordered_map<std::string, int> uses_;
  std::optional<std::int64_t> planned_;
  std::int64_t points_ = 0;
  std::int64_t failures_ = 0;
  std::size_t indent_ = 0;
  std::string failing_;
  std::string subtests_;
  bool active_ = false;
};

char unescaped(char code) {
  if (code == 'n') return '\n';
  return code == 'r' ? '\r' : code;
}

// The value of name='value' in a service message, in which "|" is the escape.
std::string service_attribute(std::string_view message, std::string_view wanted) {
  while (has(message, "='")) {
    const std::string_view lead = before(message, "='");
    message.remove_prefix(lead.size() + 2);
    std::string value;
    while (!message.empty() && !skip(message, "'")) {
      const bool escaped = skip(message, "|") && !message.empty();
      if (message.empty()) break;
      const char c = message.front();
      message.remove_prefix(1);
      value += escaped ? unescaped(c) : c;
    }
    if (lead.substr(lead.rfind(' ') + 1) == wanted) return value;
  }
  return "";
}

class TeamcityReader : public HarnessReader {
 public:
  using HarnessReader::HarnessReader;

  LiteralSet::Group cues() const override { return {"##teamcity["}; }

  bool read(std::string_view line, bool /*cued*/) override {
    const std::string_view message = after(line, "##teamcity[");
    if (message.empty()) return false;
    const std::string_view kind = before(message, " ");
    const auto attribute = [&](std::string_view key) { return service_attribute(message, key); };
    if (!kind.starts_with("test")) return true;
    const std::string flow_id = attribute("flowId");
    std::vector<std::string>& suites = suites_[suites_.contains(flow_id) || kind == "testSuiteStarted" ? flow_id : ""];
    if (kind == "testSuiteStarted") {
      suites.push_back(attribute("name").substr(0, 200));
    } else if (kind == "testSuiteFinished") {
      if (!suites.empty()) suites.pop_back();
    } else {
      read_test_message(kind, name_in_suites(suites, attribute("name")), attribute);
    }
    return true;
  }

  void output_ended() override {
    for (auto& [test, state] : std::exchange(running_, {})) {
      if (state.outcome == RunnerResult::passed) {
        output_.fail_unfinished(test, state.output + last_output_);
      } else {
        report(test, state);
      }
    }
  }

  void block_ended() override {
    last_output_ = output_.settling() ? std::string(last_lines(output_.text(), 20).substr(0, 4096)) : "";
  }

 private:
  struct Started {
    RunnerResult outcome = RunnerResult::passed;
    std::string complaint;
    std::string output;
  };

  void read_test_message(std::string_view kind, const std::string& test, const auto& attribute) {
    constexpr std::size_t kMostAtOnce = 10'000;
    if (running_.size() > kMostAtOnce)
      throw LimitError(fmt::format("more than {} TeamCity tests are started and not finished", kMostAtOnce));
    const auto started = running_.find(test);
    if (kind == "testStarted") {
      output_.begin(*this);
      running_[test] = {};
    } else if (kind == "testFailed") {
      Started& state = running_[test];
      state.outcome = RunnerResult::failed;
      state.complaint += fmt::format("{}\n{}\n", attribute("message"), attribute("details"));
      if (attribute("type") == "comparisonFailure") {
        state.complaint += fmt::format("expected:<{}> but was:<{}>\n", attribute("expected"), attribute("actual"));
      }
    } else if (started == running_.end()) {
      if (kind == "testIgnored") output_.record(test, RunnerResult::skipped);
    } else if (kind == "testIgnored") {
      started->second.outcome = RunnerResult::skipped;
    } else if (kind == "testStdOut" || kind == "testStdErr") {
      started->second.output.append(attribute("out")) += '\n';
    } else if (kind == "testFinished") {
      report(test, started->second);
      running_.erase(started);
      output_.end();
    }
  }

  void report(const std::string& test, const Started& state) {
    if (state.outcome != RunnerResult::failed) return output_.record(test, state.outcome);
    output_.fail(
        {.test = test, .text = clean_text(fmt::format("{}{}{}", state.complaint, kCapturedOutput, state.output))});
  }

  std::map<std::string, std::vector<std::string>> suites_;  // by flow
  std::map<std::string, Started> running_;
  std::string last_output_;
};

}  // namespace

std::unique_ptr<HarnessReader> tap_reader(ProgramOutput& output) { return std::make_unique<TapReader>(output); }
std::unique_ptr<HarnessReader> teamcity_reader(ProgramOutput& output) {
  return std::make_unique<TeamcityReader>(output);
}

}  // namespace opflake::ingest
