#include "server/ingest/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <utility>

#include "server/ingest/machine.hpp"
#include "server/ingest/name_table.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/shorten.hpp"
#include "storage/model/errors.hpp"

namespace opflake::ingest {
namespace {

constexpr std::size_t kLongestName = 2048;
constexpr std::size_t kMostNameBytes = 256 << 20;

struct TestState {
  MachineRef first_pass;      // where it first passed, if it has
  std::int32_t failure = -1;  // its place among the failures
  Outcome outcome = Outcome::skipped;
};

Attempt passing_attempt(const MachineRef& machine) {
  return {.passed = true, .machine = machine ? *machine : Machine()};
}

// Past the limit, the newest attempt replaces the one before it of its kind.
void make_room(std::vector<Attempt>& attempts, Attempt& next) {
  if (attempts.size() < Results::kMostAttempts) return;
  const auto alike = std::find_if(attempts.rbegin(), attempts.rend(),
                                  [&](const Attempt& attempt) { return attempt.passed == next.passed; });
  if (alike == attempts.rend()) return;
  if (alike->text != next.text) next.text.append("\n").append(kFailuresDropped);
  attempts.erase(std::next(alike).base());
}

}  // namespace

struct Results::State {
  NameTable names;
  std::deque<TestState> tests;
  std::unordered_map<TestIndex, std::vector<MachineRef>> later_passes;  // of tests that have not failed yet
  Report report;
  std::size_t attempts_seen = 0;

  void count_attempt() {
    if (++attempts_seen > kMostTests)
      throw LimitError(fmt::format("more than {} attempts of failed tests in one upload", kMostTests));
  }

  TestIndex index_of(std::string name) {
    // Escapes can take a name past the limit, so they come first.
    if (name.size() <= kLongestName) name = escaped_utf8(std::move(name));
    if (name.size() > kLongestName) {
      name = fmt::format("{}...{:x}", valid_utf8(name.substr(0, kLongestName - 20)), std::hash<std::string>()(name));
    }
    const TestIndex index = names.add(std::move(name));
    if (names.bytes() > kMostNameBytes)
      throw LimitError(fmt::format("the tests' names come to over {} MiB", kMostNameBytes >> 20));
    if (names.size() > kMostTests) throw LimitError(fmt::format("more than {} tests in one upload", kMostTests));
    if (index == tests.size()) tests.emplace_back();
    return index;
  }

  Failure& add_failure(Failure failure) {
    if (report.failures.size() == kMostFailures) {
      throw LimitError(fmt::format("more than {} failed tests in one upload", kMostFailures));
    }
    return report.failures.emplace_back(std::move(failure));
  }

  void begin_failure(TestIndex index) {
    TestState& test = tests[index];
    test.failure = static_cast<std::int32_t>(report.failures.size());
    std::vector<Attempt>& attempts = add_failure({.test = names[index]}).attempts;
    if (test.outcome == Outcome::passed) attempts.push_back(passing_attempt(test.first_pass));
    if (const auto later = later_passes.extract(index))
      std::ranges::transform(later.mapped(), std::back_inserter(attempts), passing_attempt);
    attempts_seen += attempts.size();
  }

  void fail(TestIndex index, Attempt attempt) {
    count_attempt();
    TestState& test = tests[index];
    if (test.failure < 0) begin_failure(index);
    std::vector<Attempt>& attempts = report.failures[test.failure].attempts;
    make_room(attempts, attempt);
    attempts.push_back(std::move(attempt));
    test.outcome = Outcome::failed;
  }

  void pass(TestIndex index, const MachineRef& machine, bool may_recover) {
    TestState& test = tests[index];
    if (test.failure < 0) {
      if (std::exchange(test.outcome, Outcome::passed) != Outcome::passed) {
        test.first_pass = machine;
      } else if (std::vector<MachineRef>& later = later_passes[index]; later.size() + 1 < kMostAttempts / 2) {
        later.push_back(machine);
      }
      return;
    }
    std::vector<Attempt>& attempts = report.failures[test.failure].attempts;
    count_attempt();
    Attempt attempt = passing_attempt(machine);
    // A pass under other settings is no retry: the failure stands.
    const bool last =
        test.outcome == Outcome::passed || (may_recover && same_settings(attempts.back().machine, attempt.machine));
    make_room(attempts, attempt);
    attempts.insert(last ? attempts.end() : attempts.end() - 1, std::move(attempt));
    if (last) test.outcome = Outcome::passed;
  }
};

Results::Results() : state_(std::make_unique<State>()) {}
Results::~Results() = default;

void Results::add(std::string test, Outcome outcome, std::string text, const MachineRef& machine) {
  const TestIndex index = state_->index_of(std::move(test));
  if (outcome == Outcome::passed) state_->pass(index, machine, true);
  if (outcome != Outcome::failed) return;
  if (text.size() > kLongestAttempt + 1024) text = shorten(text);
  state_->fail(index, {.text = valid_utf8(std::move(text)), .machine = machine ? *machine : Machine()});
}

void Results::add_other_pass(std::string test, const MachineRef& machine) {
  state_->pass(state_->index_of(std::move(test)), machine, false);
}

void Results::add_opcase(std::string test, std::string opcase) {
  state_->add_failure({.test = std::move(test), .opcase = std::move(opcase)});
  count({.total = 1});
}

void Results::count(const Counts& unnamed) {
  // The figures come from the file, so the sum must not overflow.
  constexpr std::int64_t kCeiling = std::int64_t{1} << 50;
  for (const auto member : {&Counts::total, &Counts::failed, &Counts::skipped}) {
    state_->report.counts.*member = std::min(state_->report.counts.*member + unnamed.*member, kCeiling);
  }
}

void Results::merge(Report other) {
  const MachineRef machine = other.machine == Machine() ? nullptr : std::make_shared<Machine>(other.machine);
  other.counts.total -= std::ssize(other.passed) + std::ssize(other.failures);
  for (std::string& test : other.passed) add_other_pass(std::move(test), machine);
  for (Failure& failure : other.failures) {
    if (!failure.opcase.empty()) {
      add_opcase(std::move(failure.test), std::move(failure.opcase));
      continue;
    }
    const TestIndex test = state_->index_of(std::move(failure.test));
    const bool may_recover = state_->tests[test].outcome != Outcome::failed;
    other.counts.failed -= failure.attempts.back().passed ? 0 : 1;
    for (Attempt& attempt : failure.attempts) {
      if (attempt.passed) {
        state_->pass(test, std::make_shared<Machine>(std::move(attempt.machine)), may_recover);
      } else {
        state_->fail(test, std::move(attempt));
      }
    }
  }
  count(other.counts);
  fill_in(state_->report.machine, other.machine);
  std::ranges::move(other.rejected, std::back_inserter(state_->report.rejected));
}

bool Results::knows(std::string_view test) const { return state_->names.find(test).has_value(); }

bool Results::failing(std::string_view test) const {
  const auto index = state_->names.find(test);
  return index && state_->tests[*index].outcome == Outcome::failed;
}

bool Results::empty() const { return state_->tests.empty() && state_->report.counts.total == 0; }

Report Results::finish(const Machine& machine) {
  Report report = std::move(state_->report);
  std::vector<std::string> names = state_->names.take_all();
  report.counts.total += std::ssize(names);
  auto name = names.begin();
  auto kept = names.begin();
  for (const TestState& test : state_->tests) {
    report.counts.failed += test.outcome == Outcome::failed ? 1 : 0;
    report.counts.skipped += test.outcome == Outcome::skipped ? 1 : 0;
    if (test.outcome == Outcome::passed && test.failure < 0) std::iter_swap(kept++, name);
    ++name;
  }
  names.erase(kept, names.end());
  report.passed = std::move(names);
  state_ = std::make_unique<State>();
  fill_in(report, machine);
  return report;
}

}  // namespace opflake::ingest
