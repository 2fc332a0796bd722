#include "server/ingest/results.hpp"

#include <boost/unordered/unordered_flat_set.hpp>
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <deque>

#include "server/ingest/machine.hpp"
#include "server/ingest/text/clean.hpp"
#include "storage/model/errors.hpp"

namespace opflake::ingest {
namespace {

constexpr std::size_t kLongestName = 2048;
constexpr std::size_t kMostNameBytes = 256 << 20;

struct TestEntry {
  std::string name;
  Outcome outcome = Outcome::skipped;
  std::int32_t failure = -1;       // its place among the failures
  std::vector<MachineRef> passes;  // before it first failed; empty for one pass on an unknown machine
};

// A test by its name. It holds its hash, so that growing the table reads no name.
struct TestKey {
  std::uint64_t hash;
  TestEntry* entry;

  explicit TestKey(TestEntry& test) : hash(XXH3_64bits(test.name.data(), test.name.size())), entry(&test) {}
  bool operator==(const TestKey& other) const { return hash == other.hash && entry->name == other.entry->name; }
};

struct StoredHash {
  using is_avalanching = void;
  std::size_t operator()(const TestKey& key) const { return key.hash; }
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
  std::deque<TestEntry> tests;
  boost::unordered_flat_set<TestKey, StoredHash> by_name;
  Report report;
  std::size_t name_bytes = 0;
  std::size_t attempts_seen = 0;

  const TestEntry* find(std::string_view name) const {
    TestEntry wanted{std::string(name)};
    const auto found = by_name.find(TestKey(wanted));
    return found == by_name.end() ? nullptr : found->entry;
  }

  void count_attempt() {
    if (++attempts_seen > kMostTests)
      throw LimitError(fmt::format("more than {} attempts of failed tests in one upload", kMostTests));
  }

  TestEntry& entry(std::string name) {
    if (name.size() > kLongestName) {
      name = fmt::format("{}...{:x}", name.substr(0, kLongestName - 20), std::hash<std::string>()(name));
    }
    TestEntry& added = tests.emplace_back(TestEntry{valid_utf8(std::move(name))});
    const auto [place, is_new] = by_name.insert(TestKey(added));
    name_bytes += is_new ? added.name.size() : 0;
    if (!is_new) tests.pop_back();
    if (name_bytes > kMostNameBytes)
      throw LimitError(fmt::format("the tests' names come to over {} MiB", kMostNameBytes >> 20));
    if (tests.size() > kMostTests) throw LimitError(fmt::format("more than {} tests in one upload", kMostTests));
    return *place->entry;
  }

  Failure& add_failure(Failure failure) {
    if (report.failures.size() == kMostFailures) {
      throw LimitError(fmt::format("more than {} failed tests in one upload", kMostFailures));
    }
    return report.failures.emplace_back(std::move(failure));
  }

  void fail(TestEntry& test, Attempt attempt) {
    count_attempt();
    if (test.failure < 0) {
      test.failure = static_cast<std::int32_t>(report.failures.size());
      Failure& failure = add_failure({.test = test.name});
      if (test.outcome == Outcome::passed && test.passes.empty()) test.passes.emplace_back();
      attempts_seen += test.passes.size();
      for (const MachineRef& machine : test.passes) failure.attempts.push_back(passing_attempt(machine));
    }
    std::vector<Attempt>& attempts = report.failures[test.failure].attempts;
    make_room(attempts, attempt);
    attempts.push_back(std::move(attempt));
    test.outcome = Outcome::failed;
  }

  void pass(TestEntry& test, const MachineRef& machine, bool may_recover) {
    if (test.failure < 0) {
      if (test.passes.size() < kMostAttempts / 2 && (machine || test.outcome == Outcome::passed)) {
        if (test.outcome == Outcome::passed && test.passes.empty()) test.passes.emplace_back();
        test.passes.push_back(machine);
      }
      test.outcome = Outcome::passed;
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
  TestEntry& entry = state_->entry(std::move(test));
  if (outcome == Outcome::passed) state_->pass(entry, machine, true);
  if (outcome != Outcome::failed) return;
  if (text.size() > kLongestAttempt + 1024) text = shorten(text);
  state_->fail(entry, {.text = valid_utf8(std::move(text)), .machine = machine ? *machine : Machine()});
}

void Results::add_other_pass(std::string test, const MachineRef& machine) {
  state_->pass(state_->entry(std::move(test)), machine, false);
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
    TestEntry& test = state_->entry(std::move(failure.test));
    const bool may_recover = test.outcome != Outcome::failed;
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

bool Results::knows(std::string_view test) const { return state_->find(test) != nullptr; }

bool Results::failing(std::string_view test) const {
  const TestEntry* found = state_->find(test);
  return found != nullptr && found->outcome == Outcome::failed;
}

bool Results::empty() const { return state_->tests.empty() && state_->report.counts.total == 0; }

Report Results::finish(const Machine& machine) {
  Report report = std::move(state_->report);
  report.passed.reserve(state_->tests.size());
  for (TestEntry& test : state_->tests) {
    ++report.counts.total;
    report.counts.failed += test.outcome == Outcome::failed ? 1 : 0;
    report.counts.skipped += test.outcome == Outcome::skipped ? 1 : 0;
    if (test.outcome == Outcome::passed && test.failure < 0) report.passed.push_back(std::move(test.name));
  }
  state_ = std::make_unique<State>();
  fill_in(report, machine);
  return report;
}

}  // namespace opflake::ingest
