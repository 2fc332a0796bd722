#include "server/ingest/console/program_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "server/ingest/assertions/evidence.hpp"
#include "server/ingest/console/harnesses.hpp"
#include "server/ingest/console/names.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/text/shorten.hpp"

namespace opflake::ingest {
namespace {

constexpr ReaderFactory* kHarnessReaders[] = {pytest_reader,    gtest_reader, unittest_reader, teamcity_reader,
                                              benchdnn_reader,  ggml_reader,  boost_reader,    catch2_reader,
                                              scalatest_reader, tap_reader,   go_reader,       netlib_reader};

// The groups of cues that come before the runners'.
constexpr std::uint64_t kSettingCue = 1;
constexpr std::uint64_t kEnvironmentCue = 2;
constexpr int kFirstReaderCue = 2;
constexpr std::string_view kToxCommand = ": commands[0]";

LiteralSet cues_of(const std::vector<std::unique_ptr<HarnessReader>>& readers) {
  std::vector<LiteralSet::Group> groups{setting_cues(), {kToxCommand}};
  for (const auto& reader : readers) groups.push_back(reader->cues());
  return LiteralSet(groups);
}

constexpr std::string_view kNoSummary = "The log stops before its runner's summary.";

// A run is committed in parts of this size, so that memory does not grow with the log.
constexpr std::size_t kLongestRun = 200'000;

// Whether a command, or its runner's banner, asks for some of an earlier run's tests again.
bool selects_tests(std::string_view command) {
  return has_any(command,
                 {"--lf", "--last-failed", "::", " -k ", "--gtest_filter", "--rerun-failed", "--rs=", "--sc="});
}

}  // namespace

std::string ConsoleLog::numbered(std::string_view kind, std::string_view key) {
  auto& keys = numbers[std::string(kind)];
  return fmt::format("{} {}", kind, keys.try_emplace(std::string(key), keys.size() + 1).first->second);
}

Origin ConsoleLog::origin(std::string_view program) {
  const std::string_view separator = environment.empty() || program.empty() ? "" : ": ";
  return {machine.current(), results.program(fmt::format("{}{}{}", environment, separator, program))};
}

ProgramOutput::ProgramOutput(ConsoleLog& log) : log_(log), run_(log.results, log.repeats) {
  for (ReaderFactory* make : kHarnessReaders) readers_.push_back(make(*this));
  for (const HarnessForms& harness : tabled_harnesses()) readers_.push_back(tabled_reader(*this, harness));
  for (std::size_t i = 0; i < readers_.size(); ++i) seeing_all_ |= std::uint64_t{readers_[i]->sees_every_line()} << i;
  thread_local LiteralSet cues = cues_of(readers_);
  cues_ = &cues;
}

ProgramOutput::~ProgramOutput() = default;

void ProgramOutput::read(std::string_view line) {
  line_ = line;
  // Inside a block, pytest's margin marks output that belongs to the block's test.
  const std::string_view bare = trim(in_block() ? line : without_error_margin(line));
  if (!bare.empty()) {
    // No cue stands far into a line, and one line can be many megabytes.
    const std::uint64_t cued = cues_->find(bare.substr(0, 1 << 16));
    const bool command = read_command(bare) || ((cued & kEnvironmentCue) != 0 && read_environment(bare));
    if (!in_block() && bare.starts_with("SUMMARY: ") && read_sign(bare))
      note_gap(fmt::format("{}\n{}", last_lines(text(), 40), bare));
    if (command || !offer(bare, cued >> kFirstReaderCue)) {
      // What a failing test prints of a setting is not that setting taking effect.
      if (!in_block() || !(line.starts_with(' ') || line.starts_with('>') || line.starts_with("E ")))
        log_.machine.read(line, (cued & kSettingCue) != 0);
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

bool ProgramOutput::offer(std::string_view line, std::uint64_t cued) {
  for (std::uint64_t left = cued | seeing_all_; left != 0; left &= left - 1) {
    const int reader = std::countr_zero(left);
    if (readers_[reader]->read(line, (cued >> reader & 1) != 0)) return true;
  }
  return false;
}

bool ProgramOutput::read_command(std::string_view line) {
  if (line.front() != '+' && line.front() != '$' && line.front() != '#') return false;
  if (!skip(line, "+ ") && !skip(line, "++ ") && !skip(line, "$ ") && !skip(line, "##[group]Run ")) return false;
  if (in_block() || line.size() > 4096) return false;  // a diff
  log_.machine.start_command();
  std::string command;
  std::string settings;
  while (!line.empty()) {
    const std::string_view word = take_until(line, ' ');
    const bool setting = word == "env" || (has(word, "=") && std::ranges::all_of(before(word, "="), is_word));
    if ((!command.empty() || !setting) && !has(word, "_env=")) {
      command.append(word) += ' ';
    } else if (has(word, "=") && !has(word, "SEED")) {
      settings.append(word) += ' ';
    }
  }
  if (command.empty()) return true;
  command_ = command;
  if (running_ || selects_tests(command)) return true;
  invoked_ = settings + command;
  origin_.reset();
  return true;
}

// tox 4's "py312: commands[0]> pytest", and tox 3's "py39 run-test: commands[0] | pytest".
bool ProgramOutput::read_environment(std::string_view line) {
  if (in_block() || !has(line.substr(0, 200), kToxCommand)) return false;
  log_.environment = before(before(line, ":"), " ");
  origin_.reset();
  return true;
}

void ProgramOutput::enter_program(std::string_view program) {
  command_ = wrapped_ = program;
  origin_.reset();
}

void ProgramOutput::identify(std::string_view kind, std::string_view key) {
  identity_ = log_.numbered(kind, key);
  origin_.reset();
}

const Origin& ProgramOutput::origin() {
  if (!origin_) {
    const std::string command = invoked_.empty() ? "" : log_.numbered("command", invoked_) + " ";
    origin_ = log_.origin(wrapped_.empty() ? trim(command + identity_) : wrapped_);
  }
  if (origin_->machine != log_.machine.current()) origin_->machine = log_.machine.current();
  return *origin_;
}

void ProgramOutput::begin(HarnessReader& owner) {
  end();
  owner_ = &owner;
  log_.has_tests = true;
}

void ProgramOutput::end() {
  if (HarnessReader* owner = std::exchange(owner_, nullptr)) owner->block_ended();
  spans_.clear();
}

std::string ProgramOutput::end_with_line(bool wanted) {
  std::string block = wanted ? text().append(line_) : "";
  end();
  line_taken_ = true;
  return block;
}

std::string ProgramOutput::text() const {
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

std::string ProgramOutput::captured_output() const {
  const std::string output = text();
  return output.empty() ? output : std::string(kCapturedOutput) + output;
}

void ProgramOutput::record(std::string test, RunnerResult outcome) {
  log_.has_tests = true;
  ++recorded_;
  if (outcome == RunnerResult::passed) note_progress(false);
  run_.add(std::move(test), outcome, origin());
  if (run_.size() > kLongestRun) commit(nullptr);
}

void ProgramOutput::fail(Mention mention) {
  log_.has_tests = log_.has_failures = has_failures_ = true;
  const StopKinds told = signs_in(last_lines(mention.text, 16));
  told_ = {told_.crash || told.crash, told_.infrastructure || told.infrastructure};
  if (mention.kind == MentionKind::progress) note_progress(true);
  log_.last_failed |= !shows_progress_;
  run_.fail(std::move(mention), origin());
  if (run_.size() > kLongestRun) commit(nullptr);
}

void ProgramOutput::fail_unfinished(std::string test, std::string text) {
  death_explained_ = true;
  if (announced_ != 1) note_cut_short();
  if (ending_ != nullptr) text.append(ending_->line) += '\n';
  fail({.test = std::move(test), .text = std::move(text), .unfinished = true});
}

void ProgramOutput::note_progress(bool failed) {
  shows_progress_ = true;
  log_.last_failed = failed;
}

void ProgramOutput::note_gap(std::string_view text) {
  log_.has_tests = true;
  if (gap_.size() < kLongestAttempt) gap_.append(trim(text)) += '\n';
}

void ProgramOutput::hint_failure() {
  if (running_ || !wrapped_.empty() || log_.succeeded || !log_.hinted_failure.empty()) return;
  log_.hinted_failure = fmt::format("{}\n{}", last_lines(text(), 40), line_.substr(0, 4096));
}

void ProgramOutput::expect_failures() {
  end();
  run_.expect_failures();
  has_failures_ = log_.last_failed = false;
}

void ProgramOutput::note_cut_short() { log_.results.note_ending(Ending::cut_short); }

void ProgramOutput::note_failure_status(std::int64_t status) {
  log_.results.add_gaps({.failure_statuses = {static_cast<int>(std::min<std::int64_t>(status, 255))}});
}

void ProgramOutput::start_run(std::int64_t tests) {
  const std::string earlier = running_ && !in_block() ? text() : "";
  const bool nested = in_block();
  end();
  if (running_ && !nested && !death_explained_) note_gap(fmt::format("{}\n{}", kNoSummary, last_lines(earlier, 40)));
  commit(nullptr);
  announced_ = tests;
  log_.has_tests = running_ = true;
  death_explained_ = shows_progress_ = false;
}

void ProgramOutput::end_run(const Counts& totals, std::string_view subject, std::int64_t retries) {
  const std::string loose = in_block() || totals.failed == 0 ? "" : text();
  end();
  log_.has_tests = true;
  running_ = shows_progress_ = false;
  ++recorded_;
  const Totals run{totals, std::exchange(command_, {}), std::string(subject), retries};
  const RunTally committed = commit(&run);
  if (totals.failed > 0 && !has_failures_) {
    unnamed_failure_ = loose + std::string(line_);
  } else if (committed.unnamed_failures > 0) {
    log_.results.add_gaps({.undescribed = fmt::format("The summary counts {} more failures than the log names.",
                                                      committed.unnamed_failures)});
  }
  // A test that failed in the end may account for any number of retries.
  if (committed.unnamed_retries > 0 && totals.failed == 0) {
    log_.results.add_gaps(
        {.undescribed = fmt::format("The summary counts {} retries that the log does not describe, so a test failed "
                                    "and then passed. Run pytest with -rR, or upload its JUnit file.",
                                    committed.unnamed_retries)});
  }
}

RunTally ProgramOutput::commit(const Totals* totals) {
  RunTally committed = run_.commit(totals, totals != nullptr ? origin() : Origin());
  failed_.merge(committed.failed);
  return committed;
}

std::set<std::string> ProgramOutput::settle(const ProgramEnd& ending) {
  ending_ = &ending;
  // A list of failures runs on into whatever the job printed next.
  std::string text = !ending.program.empty() && !ending.failed ? "" : this->text();
  if (in_block()) text = last_lines(text, 12);
  end();
  for (const auto& reader : readers_) reader->output_ended();
  if (ending.failed || ending.program.empty()) fail_outside_tests(ending, std::move(text));
  if (!gap_.empty() && (ending.failed || ending.program == kJob))
    fail({.test = ending.program, .text = std::exchange(gap_, {})});
  if (ending.program.empty()) log_.results.add_gaps({.stopped = gap_});
  commit(nullptr);
  gap_.clear();
  wrapped_.clear();
  origin_.reset();
  announced_ = 0;
  ending_ = nullptr;
  unnamed_failure_.clear();
  recorded_ = 0;
  told_ = {};
  has_failures_ = running_ = death_explained_ = shows_progress_ = false;
  return std::exchange(failed_, {});
}

void ProgramOutput::fail_outside_tests(const ProgramEnd& ending, std::string text) {
  if (death_explained_) return;
  const bool job = ending.program.empty();
  const bool explained = !gap_.empty() || (job ? log_.has_failures : has_failures_);
  text.append(ending.line);
  const std::string_view last = last_lines(text, 60);
  if (explained && has(last, "make") && has(last, ": *** ")) note_failure_status(2);
  const StopKinds deaths = gap_.empty() ? reported_deaths(last) : StopKinds();
  const bool died = (deaths.crash && !told_.crash) || (deaths.infrastructure && !told_.infrastructure && !told_.crash);
  // A test that tells of its own crash or timeout has the finding.
  const bool cut_off = running_ && gap_.empty() && !told_.crash && !told_.infrastructure;
  const auto looks_failed = [&] {
    return !log_.succeeded && (reports_failed_job(last) || !read_evidence("", {.text = text}).comparisons.empty());
  };
  if (running_ && announced_ != 1 && (has_failures_ || died)) note_cut_short();
  if (!died && !cut_off && (explained || (!ending.failed && unnamed_failure_.empty() && !looks_failed()))) return;
  if (cut_off && has_failures_ && !died) text = kNoSummary;
  if (!unnamed_failure_.empty()) text.insert(0, unnamed_failure_ + "\n");
  const bool unfinished = running_ || ending.unfinished;
  std::string test = job || has(text, "Fatal Python error") ? guess_test(text) : ending.program;
  if (!job && test == kJob) test = ending.program;
  if (test == kJob && !died && !cut_off) {
    log_.hinted_failure.clear();
    log_.has_tests = true;
    if (unnamed_failure_.empty()) log_.results.count({.total = 1, .failed = 1});
    return log_.results.add_gaps({.undescribed = std::move(text), .unfinished = unfinished});
  }
  if (!unnamed_failure_.empty())
    log_.results.count({.total = -1, .failed = -1});  // it is one of those that the run counted
  fail({.test = std::move(test), .text = std::move(text), .unfinished = unfinished});
}

}  // namespace opflake::ingest
