#include "server/fleet/worker.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <random>

#include "server/app/local_workers.hpp"
#include "server/fleet/messages.hpp"
#include "server/system/process.hpp"
#include "storage/json/codec.hpp"

namespace opflake::fleet {
namespace {

constexpr std::chrono::seconds kHeartbeat{1};
constexpr std::chrono::milliseconds kRetryPause{250};
constexpr std::chrono::seconds kPatienceWithDaemon{60};

/// The daemon refuses this worker or stays out of its reach; another worker may do better.
struct CannotTransfer : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class Step>
auto retried(Deadline deadline, const std::stop_token& stop, Step step) {
  for (;;) {
    try {
      return step();
    } catch (const Unavailable& error) {
      if (after({}) > deadline) throw CannotTransfer(error.what());
      if (!sleep_for(kRetryPause, stop)) throw;
    }
  }
}

template <class Step>
auto transferred(const std::stop_token& stop, Step step) try {
  return retried(after(kPatienceWithDaemon), stop, step);
} catch (const NotFound&) {
  throw;
} catch (const InputError& error) {
  throw CannotTransfer(error.what());
}

// A replay holds its cells; those of a rerun are made later, from the whole.
std::string with_host(const std::string& result, const std::string& host) {
  json::value whole = json::parse(result);
  whole.as_object()["host"] = host;
  if (json::value* cells = whole.as_object().if_contains("cells")) {
    for (json::value& cell : cells->as_array()) cell.as_object()["host"] = host;
  }
  return json::print(whole);
}

}  // namespace

/// Has the heartbeat renew a delivery's lease.
class RemoteWorker::Lease {
 public:
  Lease(RemoteWorker& worker, const LeasedMessage& leased) : worker_(worker), leased_(&leased) {
    const std::scoped_lock lock(worker_.leases_mutex_);
    worker_.leases_.push_back(leased_);
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    const std::scoped_lock lock(worker_.leases_mutex_);
    worker_.leases_.remove(leased_);
  }

 private:
  RemoteWorker& worker_;
  const LeasedMessage* leased_;
};

RemoteWorker::RemoteWorker(Config config, WorkerStatus status, app::BlobExchange blobs)
    : config_(std::move(config)),
      status_(std::move(status)),
      blobs_(std::move(blobs)),
      key_(hash_of(fmt::format("{} {}", announcement_text(status_), std::random_device()()))),
      broker_(config_.nats),
      tasks_(broker_, kTasks, queue_of(status_)),
      heartbeat_("heartbeat", kHeartbeat, [this](const std::stop_token&) { beat(); }) {
  for (int i = 0; i < status_.slots; ++i)
    slots_.emplace_back("worker", kHeartbeat, [this](const std::stop_token&) { serve(stopping_.get_token()); });
}

void RemoteWorker::beat() try {
  {
    const std::scoped_lock lock(leases_mutex_);
    for (const LeasedMessage* leased : leases_) leased->renew();
  }
  broker_.connect()->publish(kWorkers, key_, announcement_text(status_), false);
  broker_.report("");
} catch (const Unavailable& error) {
  broker_.report(error.what());
}

void RemoteWorker::serve(const std::stop_token& stop) {
  replay::Pool pool(app::pool_options(config_));
  const std::stop_callback cancel(stop, [&] { pool.cancel(); });
  while (!stop.stop_requested()) {
    std::unique_lock turn(turn_);
    const std::optional<LeasedMessage> leased = stop.stop_requested() ? std::nullopt : tasks_.next();
    if (!leased) continue;
    const Lease lease(*this, *leased);
    if (leased->attempt == kMostAttempts) {
      // A last attempt runs alone, so that a task which kills its workers takes no neighbour with it.
      const std::unique_lock alone(host_);
      handle(*leased, pool, stop);
    } else {
      const std::shared_lock together(host_);
      turn.unlock();
      handle(*leased, pool, stop);
    }
  }
}

// A task that is acknowledged without an answer is posted afresh if the daemon still wants it, and its attempts are
// counted from nought.
void RemoteWorker::handle(const LeasedMessage& leased, replay::Pool& pool, const std::stop_token& stop) {
  try {
    answer(leased.key, run(leased, pool, stop), stop);
  } catch (const CannotTransfer& error) {
    const std::string reason =
        fmt::format("it is too large for NATS, and {} cannot pass it over HTTP: {}", status_.host, error.what());
    spdlog::warn("task {}: {}", leased.key, reason);
    if (leased.attempt < kMostAttempts) return leased.decline();
    answer(leased.key, {.error = reason}, stop);
  } catch (const NotFound& error) {
    spdlog::info("task {} is dropped: {}", leased.key, error.what());
  } catch (const InputError& error) {
    answer(leased.key, {.error = fmt::format("{} cannot read it: {}", status_.host, error.what())}, stop);
  } catch (const Unavailable&) {
    spdlog::info("task {} is handed back", leased.key);
  }
  leased.acknowledge();
}

JobOutcome RemoteWorker::run(const LeasedMessage& leased, replay::Pool& pool, const std::stop_token& stop) {
  const std::optional<TaskKey> key = TaskKey::read(leased.key);
  if (!key) throw InputError("its subject is not a task's");
  if (leased.attempt > kMostAttempts) return {.error = lost_workers_reason()};
  const std::string text =
      leased.body.empty() ? transferred(stop, [&] { return blobs_.fetch_task(key->hash); }) : leased.body;
  if (hash_of(text) != key->hash) throw CannotTransfer("what came does not have the task's hash");

  const Job job = read_task(text);
  spdlog::debug("job {} begins, attempt {}", job.id, leased.attempt);
  JobOutcome outcome = app::execute(job, pool, config_, stop);
  if (outcome.error.empty()) outcome.result = with_host(outcome.result, status_.host);
  spdlog::debug("job {} ends", job.id);
  return outcome;
}

void RemoteWorker::answer(const std::string& key, JobOutcome outcome, const std::stop_token& stop) {
  const std::string text = answer_text({key, std::move(outcome)});
  const bool published = retried(Deadline::max(), stop, [&] {
    const std::shared_ptr<Connection> connection = broker_.current();
    const bool fits = connection->fits(text);
    if (fits) connection->publish(kAnswers, key, text);
    return fits;
  });
  if (!published) transferred(stop, [&] { blobs_.deliver_answer(hash_of(text), text); });
}

}  // namespace opflake::fleet
