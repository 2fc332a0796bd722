#include "server/api/resources.hpp"
#include "server/api/routes.hpp"
#include "server/app/overview.hpp"
#include "server/app/settler.hpp"
#include "server/app/tests.hpp"
#include "storage/json/bisection.hpp"

namespace opflake::analysis {
BOOST_DESCRIBE_STRUCT(FailureRate, (), (failures, attempts, low, high))
BOOST_DESCRIBE_STRUCT(Setup, (), (machine, job))
}  // namespace opflake::analysis

namespace opflake::store {
BOOST_DESCRIBE_STRUCT(Revision, (), (commit, branch, started))
}

namespace opflake::app {
BOOST_DESCRIBE_STRUCT(TestSummary, (), (test, verdict, first_bad_commit, suspects, fixed, rate, last_finding))
BOOST_DESCRIBE_STRUCT(FailedResult, (), (commit, setup, finding, severity, error, over_bound))
BOOST_DESCRIBE_STRUCT(NarrowPass, (), (commit, setup, margin))
BOOST_DESCRIBE_STRUCT(ShownBisection, (), (good, bad, conclusion))
BOOST_DESCRIBE_STRUCT(TestRecord, (), (summary, main_branch, commits, setups, passes, failures, margins, bisections))
BOOST_DESCRIBE_STRUCT(CommitSummary, (), (commit, branch, started, tags, runs, counts, classes))
BOOST_DESCRIBE_STRUCT(MachineTally, (), (machine, jobs, runs, counts, idle_runs))
BOOST_DESCRIBE_STRUCT(Hardware, (), (machines, never_run))
}  // namespace opflake::app

namespace opflake::api {
namespace {

http::Response get_tests(Call& call) {
  app::settle_if_quick(call.app, call.project());
  app::ProjectSnapshot snapshot(call.app, call.project());
  const app::TestQuery query{call.search_text(), call.choice<Class>("class"), call.flag("failed").value_or(false)};
  return list_reply(call, app::list_tests(snapshot, query, call.paging()),
                    {"test", "verdict.class", "verdict.severity", "verdict.basis", "rate.failures", "rate.attempts",
                     "first_bad_commit", "verdict.summary"});
}

http::Response get_history(Call& call) {
  app::ProjectSnapshot snapshot(call.app, call.project(), call.number("commits", 1, INT32_MAX));
  return json_reply(json::encode(app::test_record(snapshot, call.required("test"))));
}

http::Response get_commits(Call& call) {
  app::settle_if_quick(call.app, call.project());
  app::ProjectSnapshot snapshot(call.app, call.project());
  const std::string branch = call.text("branch");
  return list_reply(call,
                    app::list_commits(snapshot, branch == "HEAD" ? snapshot.main_branch() : branch, call.paging()),
                    {"commit", "branch", "started", "runs", "counts.total", "counts.failed", "counts.skipped"},
                    {{"main_branch", snapshot.main_branch()},
                     {"branches", json::encode(store::recent_branches(snapshot.db(), snapshot.project().id))}});
}

http::Response get_hardware(Call& call) {
  app::ProjectSnapshot snapshot(call.app, call.project());
  return json_reply(json::encode(app::hardware_of(snapshot)));
}

}  // namespace

std::vector<Route> history_routes() {
  return {
      {"GET", "/api/v1/projects/{project}/tests", Scope::read, get_tests},
      {"GET", "/api/v1/projects/{project}/history", Scope::read, get_history},
      {"GET", "/api/v1/projects/{project}/commits", Scope::read, get_commits},
      {"GET", "/api/v1/projects/{project}/hardware", Scope::read, get_hardware},
  };
}

}  // namespace opflake::api
