#include "server/api/resources.hpp"

namespace opflake::app {
BOOST_DESCRIBE_STRUCT(FindingContext, (),
                      (id, run, commit, branch, job, url, started, passed_on_retry, pending, cluster, first_bad_commit,
                       quarantine))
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

}  // namespace opflake::api
