#include <fmt/format.h>

#include "server/api/resources.hpp"
#include "server/api/routes.hpp"
#include "server/app/release.hpp"
#include "server/app/settler.hpp"
#include "storage/model/levels.hpp"

namespace opflake::api {
namespace {

// In CI, or when it was run again.
bool fails_at(const FailureFacts& facts, Isa level) {
  return facts.isa == level || (facts.own.fails_at & bit_of(level)) != 0;
}

json::object tally_differences(const analysis::Differences& differences) {
  using ChangeCounts = std::map<analysis::Change, std::int64_t>;
  ChangeCounts counts;
  std::map<Class, ChangeCounts> by_class;
  std::map<std::string_view, ChangeCounts> by_isa;
  for (analysis::Change change : all_of<analysis::Change>()) counts[change] = 0;
  for (const auto& [change, failure] : differences.failures) {
    ++counts[change];
    ++by_class[failure->class_][change];
    ++by_isa[failure->isa ? name_of(*failure->isa) : "unknown"][change];
  }
  counts[analysis::Change::not_run] += count_of(differences.passes_not_run);
  return {{"counts", json::encode(counts)}, {"by_class", json::encode(by_class)}, {"by_isa", json::encode(by_isa)}};
}

// The tests that passed and were not run again have no finding, and follow those that have.
Page<json::value> page_of_differences(app::ProjectSnapshot& snapshot, const analysis::Differences& differences,
                                      const Paging& paging) {
  auto page = page_by_position(differences.failures, paging).map([&](const analysis::Difference& difference) {
    return finding_json(app::show_finding(snapshot, *difference.failure), {{"change", name_of(difference.change)}});
  });
  page.total = std::ssize(differences.failures) + count_of(differences.passes_not_run);
  if (page.next) return page;
  const std::int64_t findings = std::ssize(differences.failures);
  const std::int64_t first = std::max<std::int64_t>(paging.cursor.value_or(0), findings) - findings;
  const std::int64_t room = paging.limit - std::ssize(page.items);
  for (json::value& test : not_run_json(snapshot, differences.passes_not_run, first, room)) {
    test.get_object().insert({{"change", name_of(analysis::Change::not_run)}, {"id", nullptr}, {"verdict", nullptr}});
    page.items.push_back(std::move(test));
  }
  if (count_of(differences.passes_not_run) - first > room) page.next = findings + first + room;
  return page;
}

http::Response get_comparison(Call& call) {
  app::settle_if_quick(call.app, call.project());
  app::ProjectSnapshot snapshot(call.app, call.project());
  app::CommitComparison comparison = app::compare(snapshot, call.text("base"), call.required("head"));
  analysis::Differences& differences = comparison.differences;
  const auto wanted = call.choice<Class>("class");
  const auto isa = call.choice<Isa>("isa");
  std::erase_if(differences.failures, [&](const analysis::Difference& difference) {
    return (wanted && difference.failure->class_ != wanted) || (isa && !fails_at(*difference.failure, *isa));
  });
  if (wanted || isa) differences.passes_not_run.clear();

  // The counts are what each choice of `change` would list.
  json::object more = tally_differences(differences);
  more["base"] = comparison.base;
  more["head"] = comparison.head;
  if (const auto change = call.choice<analysis::Change>("change")) {
    std::erase_if(differences.failures, [&](const analysis::Difference& one) { return one.change != change; });
    if (change != analysis::Change::not_run) differences.passes_not_run.clear();
  }
  return list_reply(call, page_of_differences(snapshot, comparison.differences, call.paging()),
                    {"change", "test", "verdict.class", "verdict.severity", "machine.isa", "verdict.summary"},
                    std::move(more));
}

}  // namespace

std::vector<Route> compare_routes() {
  return {{"GET", "/api/v1/projects/{project}/compare", Scope::read, get_comparison}};
}

}  // namespace opflake::api
