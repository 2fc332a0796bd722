#include "server/app/quarantines.hpp"

#include <fmt/format.h>

#include "server/app/snapshot.hpp"
#include "storage/json/time.hpp"
#include "storage/sqlite/failure_search.hpp"
#include "storage/sqlite/quarantines.hpp"

namespace opflake::app {
namespace {

constexpr std::chrono::days kLongestQuarantine{366};

FailureFacts failure_to_cover(ProjectSnapshot& snapshot, const QuarantineRequest& request) {
  if (request.finding) return snapshot.failure(*request.finding);
  if (request.test.empty()) throw InputError("a quarantine needs a finding or a test");
  const store::FailureFilter filter{.tests = std::vector{snapshot.test_number(request.test)}, .isa = request.isa};
  const auto latest = store::search_failures(snapshot.db(), snapshot.project().id, filter, {.limit = 1}).items;
  if (latest.empty())
    throw InputError("that test has no such failure, and a quarantine covers only a failure that was seen");
  return latest.front();
}

std::string describe_quarantine(const Quarantine& quarantine) {
  return fmt::format("quarantine {} of {} at {} until {}, owned by {}: {}", quarantine.id, quarantine.test,
                     quarantine.isa ? name_of(*quarantine.isa) : "every ISA level", format_time(quarantine.expires),
                     quarantine.owner, quarantine.reason);
}

bool is_blank(std::string_view text) { return text.find_first_not_of(" \t\r\n") == std::string_view::npos; }

}  // namespace

Page<Quarantine> list_quarantines(App& app, std::string_view project, bool all, const Paging& paging) {
  const auto db = app.store().read();
  return store::list_quarantines(*db, require_project(*db, project).id, all ? std::nullopt : std::optional(Time::now()),
                                 paging);
}

Quarantine add_quarantine(App& app, std::string_view project, const QuarantineRequest& request,
                          std::string_view actor) {
  const Time now = Time::now();
  if (is_blank(request.owner) || is_blank(request.reason)) throw InputError("a quarantine needs an owner and a reason");
  if (!request.expires || *request.expires <= now || *request.expires > now + kLongestQuarantine) {
    throw InputError("a quarantine needs `expires`: a time in the next year");
  }
  ProjectSnapshot snapshot(app, project);
  const FailureFacts seen = failure_to_cover(snapshot, request);
  Quarantine quarantine{0, seen.test, seen.id, request.owner, request.reason, request.isa, now, *request.expires};
  app.store().write([&](store::Db& db) {
    quarantine.id = store::add_quarantine(db, snapshot.project().id, quarantine);
    store::audit(db, snapshot.project().id, actor, "quarantine.add", describe_quarantine(quarantine));
  });
  return quarantine;
}

Quarantine lift_quarantine(App& app, std::string_view project, Id id, std::string_view actor) {
  std::optional<Quarantine> lifted;
  app.store().write([&](store::Db& db) {
    const Id owner = require_project(db, project).id;
    lifted = store::lift_quarantine(db, owner, id);
    if (!lifted) throw NotFound(fmt::format("there is no quarantine {} to lift", id));
    store::audit(db, owner, actor, "quarantine.lift", describe_quarantine(*lifted));
  });
  return *lifted;
}

}  // namespace opflake::app
