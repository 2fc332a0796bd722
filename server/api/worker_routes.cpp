#include "server/api/routes.hpp"
#include "storage/json/job.hpp"

namespace opflake::api {
namespace {

constexpr std::size_t kMostAnswerBytes = std::size_t{512} << 20;

http::Response get_workers(Call& call) {
  std::vector<WorkerStatus> workers = call.app.workers();
  for (WorkerStatus& worker : workers) {
    std::erase_if(worker.runners,
                  [&](const std::string& project) { return call.token.project.value_or(project) != project; });
  }
  const app::JobQueue::Load load = call.app.jobs().load();
  return list_reply(call, page_by_position(workers, call.paging()).map(json::encode<WorkerStatus>),
                    {"host", "cpu", "levels", "onednn_versions", "slots", "remote"},
                    {{"queued", load.queued}, {"running", load.running}});
}

const app::BlobExchange& blobs_of(const Call& call) {
  if (!call.app.blobs) throw InputError("this daemon has no fleet; start it with --nats");
  return *call.app.blobs;
}

http::Response get_blob(Call& call) try {
  return {.body = blobs_of(call).fetch_task(call.places.at("hash"))};
} catch (const NotFound& error) {
  return http::problem(410, error.what());
}

http::Response put_blob(Call& call) {
  blobs_of(call).deliver_answer(call.places.at("hash"), call.request.body);
  return json_reply(json::object());
}

}  // namespace

std::vector<Route> worker_routes() {
  return {
      {"GET", "/api/v1/workers", Scope::read, get_workers},
      {"GET", "/api/v1/blobs/{hash}", Scope::worker, get_blob},
      {"PUT", "/api/v1/blobs/{hash}", Scope::worker, put_blob, kMostAnswerBytes, true},
  };
}

}  // namespace opflake::api
