#include "server/ingest/console/stream.hpp"

#include <algorithm>
#include <utility>

#include "server/ingest/assertions/evidence.hpp"
#include "server/ingest/console/names.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/text/shorten.hpp"

namespace opflake::ingest {
namespace {

constexpr RunnerFactory* kRunners[] = {pytest_runner, gtest_runner, unittest_runner, teamcity_runner,  benchdnn_runner,
                                       ggml_runner,   boost_runner, catch2_runner,   scalatest_runner, tap_runner};

constexpr std::uint64_t kSettings = kMidLine.bit("CPU_") | kMidLine.bit("ENABLE") | kMidLine.bit("CORETY") |
                                    kMidLine.bit("dnn") | kMidLine.bit("x_isa") | kMidLine.bit("DNN c") |
                                    kMidLine.bit("LDNN=");

// A run is committed in parts of this size, so that memory does not grow with the log.
constexpr std::size_t kLongestRun = 200'000;

}  // namespace

Stream::Stream(Log& log) : log_(log), run_(log.results, log.repeats) {
  for (RunnerFactory* make : kRunners) runners_.push_back(make(*this));
}

Stream::~Stream() = default;

void Stream::read(std::string_view line) {
  line_ = line;
  // Inside a block, pytest's margin marks output that belongs to the block's test.
  const std::string_view bare = trim(in_block() ? line : without_error_margin(line));
  if (!bare.empty()) {
    anchors_ = kMidLine.find(bare);
    const bool command = read_command(bare);
    if (command || std::ranges::none_of(runners_, [&](const auto& runner) { return runner->read(bare); })) {
      // What a failing test prints of a setting is not that setting taking effect.
      if (!in_block() || !(line.starts_with(' ') || line.starts_with('>') || line.starts_with("E ")))
        log_.machine.read(line, line_has(kSettings));
    }
  }
  if (std::exchange(line_taken_, false)) return;
  const auto start = static_cast<std::uint32_t>(line.data() - log_.start);
  const auto end = static_cast<std::uint32_t>(start + line.size() + 1);
  if (!spans_.empty() && spans_.back().end == start) {
    spans_.back().end = end;
  } else {
    spans_.push_back({start, end});
  }
}

bool Stream::read_command(std::string_view line) {
  if (line.front() != '+' && line.front() != '$' && line.front() != '#') return false;
  if (!skip(line, "+ ") && !skip(line, "++ ") && !skip(line, "$ ") && !skip(line, "##[group]Run ")) return false;
  if (in_block() || line.size() > 4096) return false;  // a diff
  log_.machine.start_command();
  std::string command;
  while (!line.empty()) {
    const std::string_view word = take_until(line, ' ');
    const bool setting = word == "env" || (has(word, "=") && std::ranges::all_of(before(word, "="), is_word));
    if ((!command.empty() || !setting) && !has(word, "_env=")) command.append(word) += ' ';
  }
  if (!command.empty()) set_command(command);
  return true;
}

void Stream::set_command(std::string_view command) { command_ = command; }

void Stream::begin(Runner& owner) {
  end();
  owner_ = &owner;
  log_.has_tests = true;
}

void Stream::end() {
  if (Runner* owner = std::exchange(owner_, nullptr)) owner->block_ended();
  spans_.clear();
}

std::string Stream::end_with_line(bool wanted) {
  std::string block = wanted ? text().append(line_) : "";
  end();
  line_taken_ = true;
  return block;
}

std::string Stream::text() const {
  // The log's last line may have no newline: then its span takes in the string's terminator.
  const auto view = [&](Span span) { return std::string_view(log_.start + span.start, span.end - span.start - 1); };
  if (spans_.size() == 1) return shorten(view(spans_.front())) + "\n";
  std::string joined;
  std::size_t size = 0;
  for (const Span span : spans_) size += span.end - span.start;
  joined.reserve(size);
  for (const Span span : spans_) joined.append(view(span)) += '\n';
  return joined.size() > kLongestAttempt ? shorten(joined) : joined;
}

std::string Stream::captured_output() const {
  const std::string output = text();
  return output.empty() ? output : std::string(kCapturedOutput) + output;
}

void Stream::record(std::string test, Outcome outcome) {
  log_.has_tests = true;
  ++recorded_;
  run_.add(std::move(test), outcome, log_.machine.current());
  if (run_.size() > kLongestRun) commit(nullptr);
}

void Stream::fail(Mention mention) {
  log_.has_tests = log_.has_failures = has_failures_ = true;
  const Deaths told = signs_in(last_lines(mention.text, 8));
  told_ = {told_.crash || told.crash, told_.infrastructure || told.infrastructure};
  run_.fail(std::move(mention), log_.machine.current());
  if (run_.size() > kLongestRun) commit(nullptr);
}

void Stream::fail_unfinished(std::string test, std::string text) {
  death_explained_ = true;
  if (ending_ != nullptr) text.append(ending_->line) += '\n';
  fail({.test = std::move(test), .text = text.append(kUnfinished)});
}

void Stream::start_run() {
  end();
  commit(nullptr);
  log_.has_tests = running_ = true;
}

void Stream::end_run(const Counts& totals, std::string_view subject) {
  const std::string loose = in_block() || totals.failed == 0 ? "" : text();
  end();
  log_.has_tests = true;
  running_ = false;
  ++recorded_;
  const Totals run{totals, std::exchange(command_, {}), std::string(subject)};
  commit(&run);
  if (totals.failed > 0 && !has_failures_) unnamed_failure_ = loose + std::string(line_);
}

void Stream::commit(const Totals* totals) {
  failed_.merge(run_.commit(totals, totals != nullptr ? log_.machine.current() : nullptr));
}

std::set<std::string> Stream::settle(const Ending& ending) {
  ending_ = &ending;
  // A list of failures runs on into whatever the job printed next.
  std::string text = !ending.program.empty() && !ending.failed ? "" : this->text();
  if (in_block()) text = last_lines(text, 12);
  end();
  for (const auto& runner : runners_) runner->output_ended();
  if (!death_explained_ && (ending.failed || ending.program.empty())) fail_outside_tests(ending, std::move(text));
  commit(nullptr);
  ending_ = nullptr;
  unnamed_failure_.clear();
  recorded_ = 0;
  told_ = {};
  has_failures_ = running_ = death_explained_ = false;
  return std::exchange(failed_, {});
}

void Stream::fail_outside_tests(const Ending& ending, std::string text) {
  const bool job = ending.program.empty();
  const bool explained = job ? log_.has_failures : has_failures_;
  text.append(ending.line);
  const std::string_view last = last_lines(text, 60);
  const Deaths deaths = reported_deaths(last);
  const bool died = (deaths.crash && !told_.crash) || (deaths.infrastructure && !told_.infrastructure && !told_.crash);
  const bool cut_off = running_ && !has_failures_;
  const auto failed = [&] {
    return ending.failed || !unnamed_failure_.empty() || reports_failed_job(last) ||
           !read_evidence("", text).comparisons.empty();
  };
  if (!died && !cut_off && (explained || !failed())) return;
  if (!unnamed_failure_.empty()) {
    text.insert(0, unnamed_failure_ + "\n");
    log_.results.count({.total = -1, .failed = -1});  // it is one of those that the run counted
  }
  if (running_) text.append("\n").append(kUnfinished);
  std::string test = job || has(text, "Fatal Python error") ? guess_test(text) : ending.program;
  if (!job && test == kJob) test = ending.program;
  fail({.test = std::move(test), .text = std::move(text)});
}

}  // namespace opflake::ingest
