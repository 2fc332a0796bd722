#include "server/api/resources.hpp"

namespace opflake::app {
BOOST_DESCRIBE_STRUCT(FindingContext, (),
                      (id, run, commit, branch, job, workflow, variant, attempt, url, started, passed_on_retry, pending,
                       cluster, first_bad_commit, quarantine))
}

namespace opflake::api {

json::value finding_json(app::ShownFinding shown, json::object more, Detail detail) {
  if (detail == Detail::brief) {
    shown.finding.tensors.reset();
    shown.finding.opcase.clear();
    shown.finding.trace.clear();
  }
  json::value finding = json::encode(shown.context);
  json::object& members = finding.get_object();
  json::value own = json::encode(shown.finding);
  for (json::object* part : {&own.get_object(), &more}) {
    for (auto& member : *part) members[member.key()] = std::move(member.value());
  }
  if (detail == Detail::brief) {
    members.erase("tensors");
    members.erase("opcase");
  }
  return finding;
}

std::int64_t count_of(const std::vector<analysis::TestsNotRun>& not_run) {
  std::int64_t count = 0;
  for (const auto& [variant, tests] : not_run) count += tests.size();
  return count;
}

std::vector<json::value> not_run_json(const app::ProjectSnapshot& snapshot,
                                      const std::vector<analysis::TestsNotRun>& not_run, std::int64_t first,
                                      std::int64_t most) {
  std::vector<json::value> listed;
  for (const auto& [variant, tests] : not_run) {
    if (first >= tests.size()) {
      first -= tests.size();
      continue;
    }
    const std::vector<TestNumber> members = tests.members(first + most - listed.size());
    for (const TestNumber test : std::span(members).subspan(std::exchange(first, 0)))
      listed.emplace_back(json::encode(variant)).get_object()["test"] = snapshot.catalog().name(test);
  }
  return listed;
}

}  // namespace opflake::api
