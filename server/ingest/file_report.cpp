#include "server/ingest/file_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "server/ingest/machine.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/text/shorten.hpp"

namespace opflake::ingest {
namespace {

// What runners exit with when tests fail: most of them, ctest, Catch2 3, nextest, cargo and Boost.Test.
constexpr int kUsualFailureStatuses[] = {1, 8, 42, 100, 101, 201};

/// Finds a test under a name that may have more or fewer leading components.
class NameIndex {
 public:
  void add(std::string_view test) {
    whole_.emplace(test, test);
    for (std::string_view tail = test; !(tail = shorter(tail)).empty();) tails_.emplace(tail, test);
  }

  /// The name as it was added, or nothing.
  std::string_view find(std::string_view test) const {
    if (const auto known = whole_.find(test); known != whole_.end()) return known->second;
    if (const auto longer = tails_.find(test); longer != tails_.end()) return longer->second;
    while (!(test = shorter(test)).empty()) {
      if (const auto known = whole_.find(test); known != whole_.end()) return known->second;
    }
    return {};
  }

 private:
  static std::string_view shorter(std::string_view test) {
    return leaf_of(test).size() == test.size() ? std::string_view() : after(test, ".");
  }

  std::unordered_map<std::string_view, std::string_view> whole_;
  std::unordered_map<std::string_view, std::string_view> tails_;
};

bool stands(const Failure& failure) { return !failure.attempts.empty() && !failure.attempts.back().passed; }

// ctest's report has only a program's last attempt, and does not say how that ended.
bool tells_more(const Failure& console, const Failure& reported) {
  if (stands(reported) && !stands(console)) return false;
  if (console.attempts.size() != reported.attempts.size()) return console.attempts.size() > reported.attempts.size();
  return std::ranges::any_of(reported.attempts, [](const Attempt& attempt) {
    return !attempt.passed && (trim(attempt.text).empty() || attempt.unfinished);
  });
}

NameSequence unknown_names(NameSequence tests, const NameIndex& known) {
  tests.erase_if([&](std::string_view test) { return !known.find(test).empty(); });
  return tests;
}

std::int64_t count_distinct(const NameSequence& tests) {
  return std::ssize(std::set<std::string_view>(tests.begin(), tests.end()));
}

// Replaces the reports' account of a failure where the console's is fuller, and returns those that they lack.
std::vector<Failure> unreported_failures(std::vector<Failure> failures, FileReport& reports) {
  NameIndex failed;
  std::set<std::string_view> wrappers;
  std::unordered_map<std::string_view, Failure*> by_name;
  for (Failure& failure : reports.failures) {
    failed.add(failure.test);
    by_name[failure.test] = &failure;
    wrappers.insert(failure.wrapper);
    // One that failed in several has them in its programs, as "suite: wrapper".
    for (const Attempt& attempt : failure.attempts) {
      if (!attempt.passed) wrappers.insert(before(after(attempt.program, ": "), ": "));
    }
  }
  std::vector<Failure> lacking;
  for (Failure& failure : failures) {
    if (wrappers.contains(failure.test)) continue;
    const std::string_view name = failed.find(failure.test);
    if (name.empty()) {
      // A report may hold a test's failed subtests, "test (n=7)", under the test's own name.
      if (failed.find(before(before(failure.test, " ("), " [")).empty()) lacking.push_back(std::move(failure));
    } else if (Failure& reported = *by_name[name]; tells_more(failure, reported)) {
      reports.counts.failed += int{stands(failure)} - int{stands(reported)};
      reported.attempts = std::move(failure.attempts);
    }
  }
  return lacking;
}

bool accounts_for(const FileReport& file, int status) {
  if (status == 0) return true;
  if (file.counts.failed == 0) return false;
  if (std::ranges::count(kUsualFailureStatuses, status) > 0 || file.gaps.failure_statuses.contains(status)) return true;
  // The process died inside a test, which has the finding.
  return std::ranges::any_of(
      file.failures, [](const Failure& failure) { return stands(failure) && failure.attempts.back().unfinished; });
}

}  // namespace

void Gaps::add(const Gaps& more) {
  for (const auto text : {&Gaps::stopped, &Gaps::undescribed}) {
    if ((more.*text).empty() || (this->*text).size() > kLongestAttempt) continue;
    (this->*text).append(more.*text).append((more.*text).ends_with('\n') ? "" : "\n");
  }
  unfinished |= more.unfinished;
  failure_statuses.insert(more.failure_statuses.begin(), more.failure_statuses.end());
}

void add_console(FileReport& reports, FileReport console) {
  // An op case may have a test's name, but it is no account of that test.
  const auto not_tests =
      std::ranges::stable_partition(reports.failures, [](const Failure& one) { return one.opcase.empty(); });
  std::vector<Failure> cases(std::make_move_iterator(not_tests.begin()), std::make_move_iterator(not_tests.end()));
  reports.failures.erase(not_tests.begin(), not_tests.end());
  reports.counts.total -= std::ssize(cases);

  if (!reports.failures.empty()) console.gaps.undescribed.clear();
  reports.gaps.add(console.gaps);
  std::vector<Failure> failures = unreported_failures(std::move(console.failures), reports);
  // The console shows the runner's own count of its tests, which a report lacks.
  if (reports.ending == Ending::on_failure && console.counts.total >= reports.counts.total)
    reports.ending = console.ending;
  if (console.ending == Ending::cut_short || !failures.empty())
    reports.ending = std::max(reports.ending, console.ending);

  NameIndex known;
  if (!console.passed.empty() || !console.skipped.empty() || !failures.empty()) {
    for (const std::string_view test : reports.passed) known.add(test);
    for (const std::string_view test : reports.skipped) known.add(test);
    for (const Failure& failure : reports.failures) known.add(failure.test);
  }
  const NameSequence passed = unknown_names(std::move(console.passed), known);
  const NameSequence skipped = unknown_names(std::move(console.skipped), known);
  reports.counts += {count_distinct(passed) + std::ssize(skipped), 0, std::ssize(skipped)};
  std::set<std::string, std::less<>> overruled;
  for (Failure& failure : failures) {
    const std::string_view name = known.find(failure.test);
    if (!name.empty()) overruled.insert(failure.test = name);
    reports.counts += {name.empty() ? 1 : 0, stands(failure) ? 1 : 0, 0};
  }
  const auto is_overruled = [&](std::string_view test) { return overruled.contains(test); };
  reports.passed.erase_if(is_overruled);
  reports.counts.skipped -= reports.skipped.erase_if(is_overruled);
  reports.passed.append(passed);
  reports.skipped.append(skipped);
  std::ranges::move(failures, std::back_inserter(reports.failures));
  reports.counts.total = std::max(reports.counts.total, console.counts.total) + std::ssize(cases);
  std::ranges::move(cases, std::back_inserter(reports.failures));
  fill_in(reports, console.machine);
}

Report close_report(FileReport file, std::optional<int> status, std::string_view output) {
  Gaps& gaps = file.gaps;
  if (status && accounts_for(file, *status)) status.reset();
  std::string text = gaps.stopped + gaps.undescribed;
  // With failed tests, the output's end would only repeat them.
  if (status && text.empty() && file.counts.failed == 0) text = output;
  if (status || !gaps.stopped.empty()) file.counts += {.total = 1, .failed = 1};
  if (status || !text.empty()) {
    file.failures.push_back({.test = std::string(kJob),
                             .attempts = {{.text = valid_utf8(shorten(text)),
                                           .machine = file.machine,
                                           .unfinished = gaps.unfinished,
                                           .status = status}}});
  }
  return std::move(static_cast<Report&>(file));
}

}  // namespace opflake::ingest
