#include "server/api/routes.hpp"

namespace opflake::app {
BOOST_DESCRIBE_STRUCT(WorkerStatus, (), (host, cpu, levels, onednn_versions, runners, slots, remote))
}

namespace opflake::api {
namespace {

http::Response get_workers(Call& call) {
  std::vector<app::WorkerStatus> workers = call.app.workers();
  for (app::WorkerStatus& worker : workers) {
    std::erase_if(worker.runners, [&](const std::string& project) { return call.token.project.value_or(project) != project; });
  }
  const app::JobQueue::Load load = call.app.jobs().load();
  return list_reply(call, page_by_position(workers, call.paging()).map(json::encode<app::WorkerStatus>),
                    {"host", "cpu", "levels", "onednn_versions", "slots", "remote"},
                    {{"queued", load.queued}, {"running", load.running}});
}

}  // namespace

std::vector<Route> worker_routes() {
  return {
      {"GET", "/api/v1/workers", Scope::read, get_workers},
  };
}

}  // namespace opflake::api
