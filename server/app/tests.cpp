#include "server/app/tests.hpp"

#include <algorithm>

#include "storage/json/bisection.hpp"
#include "storage/sqlite/bisections.hpp"
#include "storage/sqlite/failed_tests.hpp"
#include "storage/sqlite/margins.hpp"

namespace opflake::app {
namespace {

TestSummary summarise_test(ProjectSnapshot& snapshot, TestNumber test, const TestHistory& history) {
  const auto overall = history.overall();
  TestSummary summary{.test = snapshot.catalog().name(test), .first_bad_commit = first_bad_commit(overall)};
  if (const auto latest = std::ranges::find_if(history.failures, analysis::is_failure);
      latest != history.failures.end()) {
    summary.verdict = in_light_of(snapshot.own_finding(history.telling_failure(*latest)).verdict, overall);
    summary.last_finding = latest->id;
  }
  if (overall) {
    summary.suspects = overall->suspects;
    summary.fixed = overall->fixed;
    summary.rate = overall->rate;
  }
  return summary;
}

struct TestCursor {
  Id id = 0;  // its place in the list, as a cursor: its last failure, or else minus one less than its number
  TestNumber number = 0;
};

}  // namespace

Page<TestSummary> list_tests(ProjectSnapshot& snapshot, const TestQuery& query, const Paging& paging) {
  const bool searching = !query.part_of_name.empty();
  const Roster matches = searching ? snapshot.catalog().search(query.part_of_name) : Roster();
  std::vector<TestCursor> listed;
  std::int64_t total = 0;
  const auto has_room = [&] { return std::ssize(listed) <= paging.limit; };
  const auto offer = [&](TestCursor test) {
    if (searching && !matches.has(test.number)) return;
    ++total;
    if (test.id < paging.cursor.value_or(INT64_MAX) && has_room()) listed.push_back(test);
  };

  Roster failed;
  const auto visit = [&](const store::FailedTest& test) {
    failed.add(test.number);
    offer({test.last_failure, test.number});
    return paging.counts || has_room();
  };
  store::visit_failed_tests(snapshot.db(), snapshot.project().id, visit,
                            {query.class_, searching ? store::members_if_few(matches) : std::nullopt});
  const std::size_t tests = query.class_ || query.only_failed ? 0 : snapshot.catalog().size();
  for (TestNumber test = 0; test < tests && (paging.counts || has_room()); ++test) {
    if (!failed.has(test)) offer({-1 - static_cast<Id>(test), test});
  }
  Page<TestCursor> page = page_by_id(std::move(listed), paging);
  if (paging.counts) page.total = total;
  return page.map(
      [&](const TestCursor& test) { return summarise_test(snapshot, test.number, snapshot.history_of(test.number)); });
}

TestRecord test_record(ProjectSnapshot& snapshot, std::string_view test) {
  const TestNumber number = snapshot.test_number(test);
  const TestHistory history = snapshot.history_of(number);
  const Window& window = snapshot.window();
  TestRecord record{.summary = summarise_test(snapshot, number, history), .main_branch = window.timeline.main_branch};
  std::map<int, int> setups;
  std::map<int, int> commits;  // from the timeline's positions to the record's, like `setups`
  for (int i = 0; i < std::ssize(history.observed.observations); ++i) {
    const analysis::Observation& seen = history.observed.observations[i];
    if (commits.try_emplace(seen.commit, commits.size()).second)
      record.commits.push_back(window.revisions[seen.commit]);
    const auto [setup, is_new] = setups.try_emplace(seen.setup, setups.size());
    if (is_new) record.setups.push_back(window.timeline.setups[seen.setup]);
    record.passes.resize(setups.size());
    const int commit = std::ssize(record.commits) - 1;
    if (const FailureFacts* failure = history.observed.failures[i]) {
      const Judgement& own = failure->own;
      record.failures.push_back({commit, setup->second, failure->id, own.severity, own.error, own.over_bound});
    } else {
      record.passes[setup->second].push_back(commit);
    }
  }
  for (const Window::Entry& entry : window.entries) {
    if (!commits.contains(entry.commit) || !setups.contains(entry.setup)) continue;
    if (const auto margin = store::margin_of(snapshot.db(), entry.run.id, number))
      record.margins.push_back({commits[entry.commit], setups[entry.setup], *margin});
  }
  for (const store::Bisection& stored : store::bisections_of_test(snapshot.db(), snapshot.project().id, number)) {
    ShownBisection& shown = record.bisections.emplace_back(ShownBisection{stored.good, stored.bad});
    if (stored.conclusion) shown.conclusion = json::from_text<bisect::Conclusion>(*stored.conclusion);
  }
  return record;
}

}  // namespace opflake::app
