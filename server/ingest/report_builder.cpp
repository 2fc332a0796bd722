#include "server/ingest/report_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "server/ingest/machine.hpp"
#include "server/ingest/name_table.hpp"
#include "server/ingest/siblings.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/text/shorten.hpp"
#include "storage/model/errors.hpp"

namespace opflake::ingest {
namespace {

constexpr std::size_t kLongestName = 2048;
constexpr std::size_t kLongestProgramName = 512;
constexpr std::size_t kMostNameBytes = 256 << 20;

/// What one test did in one program.
struct TestInProgram {
  MachineRef first_pass;      // where it first passed, if it has
  std::int32_t failure = -1;  // its place among the failures
  ProgramIndex program = 0;
  RunnerResult outcome = RunnerResult::skipped;
};

Attempt passing_attempt(const MachineRef& machine) {
  return {.passed = true, .machine = machine ? *machine : Machine()};
}

// Past the limit, the newest attempt replaces the one before it of its kind.
void make_room(std::vector<Attempt>& attempts, Attempt& next) {
  if (attempts.size() < ReportBuilder::kMostAttempts) return;
  const auto alike = std::find_if(attempts.rbegin(), attempts.rend(),
                                  [&](const Attempt& attempt) { return attempt.passed == next.passed; });
  if (alike == attempts.rend()) return;
  if (alike->text != next.text) next.text.append("\n").append(kFailuresDropped);
  attempts.erase(std::next(alike).base());
}

std::string storable_name(std::string name) {
  // Escapes can take a name past the limit, so they come first.
  if (name.size() <= kLongestName) name = escaped_utf8(std::move(name));
  if (name.size() <= kLongestName) return name;
  return fmt::format("{}...{:x}", valid_utf8(name.substr(0, kLongestName - 20)), std::hash<std::string>()(name));
}

// The names under which runners report a failed import or a fixture of many tests.
bool stands_for_many(std::string_view test) {
  return has_any(test, {"setUpClass", "setUpModule", "setup_module", "loader._FailedTest", "initializationError",
                        ".classMethod", "\"before all\" hook", "\"before each\" hook"});
}

}  // namespace

struct ReportBuilder::State {
  NameTable names;
  NameTable programs;
  std::deque<TestInProgram> tests;  // each in the first program that ran it
  std::map<std::pair<NamePosition, ProgramIndex>, TestInProgram> in_other_programs;
  std::unordered_map<const TestInProgram*, std::vector<MachineRef>> later_passes;  // of tests that have not failed yet
  std::unordered_map<NamePosition, int> failing_programs;
  std::map<std::string, std::string> wrappers;
  std::set<ProgramIndex> counted_as_one;
  FileReport report;
  std::size_t attempts_seen = 0;
  int unnamed_files = 0;

  void count_attempt() {
    if (++attempts_seen > kMostTests)
      throw LimitError(fmt::format("more than {} attempts of failed tests in one upload", kMostTests));
  }

  std::pair<NamePosition, TestInProgram&> find_or_add(std::string_view name, ProgramIndex program) {
    const NamePosition index =
        name.size() <= kLongestName && is_ascii(name) ? names.add(name) : names.add(storable_name(std::string(name)));
    if (names.bytes() + programs.bytes() > kMostNameBytes)
      throw LimitError(fmt::format("the tests' names come to over {} MiB", kMostNameBytes >> 20));
    if (names.size() + in_other_programs.size() > kMostTests)
      throw LimitError(fmt::format("more than {} tests in one upload", kMostTests));
    if (index == tests.size()) return {index, tests.emplace_back(TestInProgram{.program = program})};
    if (tests[index].program == program) return {index, tests[index]};
    return {index, in_other_programs.try_emplace({index, program}, TestInProgram{.program = program}).first->second};
  }

  Failure& add_failure(Failure failure) {
    if (report.failures.size() == kMostFailures) {
      throw LimitError(fmt::format("more than {} failed tests in one upload", kMostFailures));
    }
    return report.failures.emplace_back(std::move(failure));
  }

  void begin_failure(NamePosition index, TestInProgram& test) {
    test.failure = static_cast<std::int32_t>(report.failures.size());
    std::vector<Attempt>& attempts = add_failure({.test = std::string(names[index])}).attempts;
    if (test.outcome == RunnerResult::passed) attempts.push_back(passing_attempt(test.first_pass));
    if (const auto later = later_passes.extract(&test))
      std::ranges::transform(later.mapped(), std::back_inserter(attempts), passing_attempt);
    attempts_seen += attempts.size();
  }

  void fail(std::string_view name, ProgramIndex program, Attempt attempt) {
    count_attempt();
    const auto [index, test] = find_or_add(name, program);
    if (test.failure < 0) begin_failure(index, test);
    std::vector<Attempt>& attempts = report.failures[test.failure].attempts;
    make_room(attempts, attempt);
    attempts.push_back(std::move(attempt));
    if (std::exchange(test.outcome, RunnerResult::failed) != RunnerResult::failed) ++failing_programs[index];
  }

  void pass(std::string_view name, const Origin& origin, bool may_recover) {
    const auto [index, test] = find_or_add(name, origin.program);
    if (test.failure < 0) {
      if (std::exchange(test.outcome, RunnerResult::passed) != RunnerResult::passed) {
        test.first_pass = origin.machine;
      } else if (std::vector<MachineRef>& later = later_passes[&test]; later.size() + 1 < kMostAttempts / 2) {
        later.push_back(origin.machine);
      }
      return;
    }
    std::vector<Attempt>& attempts = report.failures[test.failure].attempts;
    count_attempt();
    Attempt attempt = passing_attempt(origin.machine);
    // A pass under other settings is no retry: the failure stands.
    const bool last = test.outcome == RunnerResult::passed ||
                      (may_recover && same_settings(attempts.back().machine, attempt.machine));
    make_room(attempts, attempt);
    attempts.insert(last ? attempts.end() : attempts.end() - 1, std::move(attempt));
    if (last && std::exchange(test.outcome, RunnerResult::passed) == RunnerResult::failed &&
        --failing_programs[index] == 0)
      failing_programs.erase(index);
  }

  // Makes one result of a test that several programs ran. Returns in how many it passed, if it never failed.
  std::size_t join(std::vector<TestInProgram*> runs) {
    TestInProgram& first = *runs.front();
    const bool failed = std::ranges::any_of(runs, [](const TestInProgram* run) { return run->failure >= 0; });
    std::erase_if(runs, [&](const TestInProgram* run) {
      return run->outcome == RunnerResult::skipped || (!failed && counted_as_one.contains(run->program));
    });
    if (runs.empty()) return 0;
    // A failure that stands comes last.
    std::ranges::stable_sort(runs, {},
                             [](const TestInProgram* run) { return std::pair(run->outcome, run->failure >= 0); });
    const TestInProgram worst = *runs.back();
    std::vector<Attempt> attempts;
    for (const TestInProgram* run : worst.failure < 0 ? std::span<TestInProgram*>() : runs) {
      std::vector<Attempt> own = run->failure < 0 ? std::vector{passing_attempt(run->first_pass)}
                                                  : std::exchange(report.failures[run->failure].attempts, {});
      for (Attempt& attempt : own) {
        attempt.program = programs[run->program];
        make_room(attempts, attempt);
        attempts.push_back(std::move(attempt));
      }
    }
    first = worst;
    if (worst.failure < 0) return runs.size();
    report.failures[worst.failure].attempts = std::move(attempts);
    return 0;
  }

  void note_siblings() {
    const auto passed = [&](const std::string& name) {
      const auto index = names.find(name);
      return index && tests[*index].outcome == RunnerResult::passed && tests[*index].failure < 0;
    };
    for (Failure& failure : report.failures) {
      if (failure.attempts.empty() || failure.attempts.back().passed) continue;
      if (auto sibling = find_sibling(failure.test, passed)) failure.attempts.back().sibling = std::move(sibling);
    }
  }

  // Returns the tests that passed in several programs, once for each after the first.
  NameSequence join_programs() {
    NameSequence again;
    for (auto other = in_other_programs.begin(); other != in_other_programs.end();) {
      const NamePosition index = other->first.first;
      std::vector runs{&tests[index]};
      for (; other != in_other_programs.end() && other->first.first == index; ++other) runs.push_back(&other->second);
      for (std::size_t passes = join(std::move(runs)); passes > 1; --passes) again.push_back(names[index]);
    }
    std::erase_if(report.failures,
                  [](const Failure& failure) { return failure.attempts.empty() && failure.opcase.empty(); });
    return again;
  }
};

ReportBuilder::ReportBuilder() : state_(std::make_unique<State>()) { program(""); }
ReportBuilder::~ReportBuilder() = default;

ProgramIndex ReportBuilder::program(std::string name) {
  if (name.size() > kLongestProgramName)
    name = fmt::format("{}...{:x}", name.substr(0, kLongestProgramName - 20), std::hash<std::string>()(name));
  if (state_->programs.size() > kMostTests)
    throw LimitError(fmt::format("more than {} programs in one upload", kMostTests));
  return state_->programs.add(valid_utf8(std::move(name)));
}

std::string ReportBuilder::program_name(ProgramIndex program) const { return std::string(state_->programs[program]); }

void ReportBuilder::add(std::string_view test, RunnerResult outcome, std::string text, const Origin& origin) {
  if (outcome == RunnerResult::passed) return state_->pass(test, origin, true);
  if (outcome == RunnerResult::skipped) {
    state_->find_or_add(test, origin.program);
    return;
  }
  fail(test, {.text = std::move(text)}, origin);
}

void ReportBuilder::fail(std::string_view test, Attempt attempt, const Origin& origin) {
  std::string& text = attempt.text;
  if (text.size() > kLongestAttempt + 1024) text = shorten(text);
  if (test == kJob) {
    return add_gaps({.stopped = text.empty() ? "The run failed outside its tests." : std::move(text),
                     .unfinished = attempt.unfinished});
  }
  if (stands_for_many(test)) note_ending(Ending::cut_short);
  text = valid_utf8(std::move(text));
  if (origin.machine) attempt.machine = *origin.machine;
  state_->fail(test, origin.program, std::move(attempt));
}

void ReportBuilder::add_other_pass(std::string_view test, const Origin& origin) { state_->pass(test, origin, false); }

void ReportBuilder::set_wrapper(const std::string& test, const std::string& wrapper) {
  if (wrapper.empty() || wrapper == test) return;
  std::string& known = state_->wrappers.try_emplace(test, escaped_utf8(wrapper)).first->second;
  if (known != wrapper) known.clear();
}

void ReportBuilder::count_as_one(ProgramIndex program) { state_->counted_as_one.insert(program); }

void ReportBuilder::add_opcase(std::string test, std::string opcase) {
  state_->add_failure({.test = std::move(test), .opcase = std::move(opcase)});
  count({.total = 1});
}

void ReportBuilder::count(const Counts& unnamed) {
  // The figures come from the file, so the sum must not overflow.
  constexpr std::int64_t kCeiling = std::int64_t{1} << 50;
  for (const auto member : {&Counts::total, &Counts::failed, &Counts::skipped}) {
    state_->report.counts.*member = std::min(state_->report.counts.*member + unnamed.*member, kCeiling);
  }
}

void ReportBuilder::add_gaps(const Gaps& gaps) { state_->report.gaps.add(gaps); }

void ReportBuilder::note_ending(Ending ending) { state_->report.ending = std::max(state_->report.ending, ending); }

void ReportBuilder::merge(Report other, std::string name) {
  if (name.empty()) name = fmt::format("file {}", ++state_->unnamed_files);
  const MachineRef machine = other.machine == Machine() ? nullptr : std::make_shared<Machine>(other.machine);
  const auto inner = [&](std::string_view inner_name) {
    return program(inner_name.empty() ? name : fmt::format("{}: {}", name, inner_name));
  };
  const Origin origin{machine, inner("")};
  other.counts.total -= std::ssize(other.skipped) + std::ssize(other.failures);
  other.counts.skipped -= std::ssize(other.skipped);
  // A name comes again for each further program that passed it.
  std::map<NamePosition, int> repeats;
  for (const std::string_view passed : other.passed) {
    const auto [index, test] = state_->find_or_add(passed, origin.program);
    if (test.outcome == RunnerResult::skipped) {
      test = {machine, -1, origin.program, RunnerResult::passed};
      --other.counts.total;
    } else {
      add_other_pass(passed, {machine, inner(std::to_string(++repeats[index] + 1))});
    }
  }
  for (const std::string_view test : other.skipped) add(test, RunnerResult::skipped, {}, origin);
  for (Failure& failure : other.failures) {
    if (!failure.opcase.empty()) {
      add_opcase(std::move(failure.test), std::move(failure.opcase));
      continue;
    }
    set_wrapper(failure.test, failure.wrapper);
    other.counts.failed -= failure.attempts.back().passed ? 0 : 1;
    for (Attempt& attempt : failure.attempts) {
      const ProgramIndex where = inner(std::exchange(attempt.program, {}));
      if (attempt.passed) {
        state_->pass(failure.test, {std::make_shared<Machine>(std::move(attempt.machine)), where}, true);
      } else {
        state_->fail(failure.test, where, std::move(attempt));
      }
    }
  }
  count(other.counts);
  note_ending(other.ending);
  fill_in(state_->report.machine, other.machine);
  std::ranges::move(other.rejected, std::back_inserter(state_->report.rejected));
}

bool ReportBuilder::knows(std::string_view test) const { return state_->names.find(test).has_value(); }

bool ReportBuilder::empty() const {
  return state_->tests.empty() && state_->report.counts.total == 0 && state_->report.gaps.stopped.empty();
}

bool ReportBuilder::failing(std::string_view test, ProgramIndex program) const {
  if (state_->failing_programs.empty()) return false;
  const auto index = state_->names.find(test);
  if (!index) return false;
  if (const TestInProgram& first = state_->tests[*index]; first.program == program)
    return first.outcome == RunnerResult::failed;
  const auto other = state_->in_other_programs.find({*index, program});
  return other != state_->in_other_programs.end() && other->second.outcome == RunnerResult::failed;
}

Counts ReportBuilder::named() const { return {std::ssize(state_->tests), std::ssize(state_->failing_programs)}; }

Counts ReportBuilder::unnamed() const { return state_->report.counts; }

FileReport ReportBuilder::take(const Machine& machine) {
  const NameSequence again = state_->join_programs();
  state_->note_siblings();
  FileReport report = std::move(state_->report);
  for (Failure& failure : report.failures) {
    if (auto wrapper = state_->wrappers.extract(failure.test)) failure.wrapper = std::move(wrapper.mapped());
  }
  std::set<ProgramIndex> failed_programs;
  report.passed = state_->names.take_all();
  report.passed.erase_if([&, next = state_->tests.begin()](std::string_view name) mutable {
    const TestInProgram& test = *next++;
    const bool failed = test.outcome == RunnerResult::failed;
    if (state_->counted_as_one.contains(test.program)) {
      if (failed) failed_programs.insert(test.program);
      return true;
    }
    report.counts += {1, failed ? 1 : 0};
    if (test.outcome == RunnerResult::skipped) report.skipped.push_back(name);
    return test.outcome != RunnerResult::passed || test.failure >= 0;
  });
  report.passed.append(again);
  report.counts += {std::ssize(state_->counted_as_one), std::ssize(failed_programs), std::ssize(report.skipped)};
  state_.reset();
  fill_in(report, machine);
  return report;
}

}  // namespace opflake::ingest
