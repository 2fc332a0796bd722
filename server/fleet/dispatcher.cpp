#include "server/fleet/dispatcher.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace opflake::fleet {
namespace {

constexpr std::chrono::milliseconds kTending{500};
constexpr const char* kDaemonConsumer = "daemon";
constexpr int kReplaysPerSlot = 2;  // one under way and one ready; the rest keep their turn in the job table
constexpr std::size_t kMostBytesInFlight = std::size_t{256} << 20;

// An empty message tells the worker to fetch the text by the hash in its key.
void post(Connection& connection, const Task& task) {
  connection.publish(kTasks, task.key.text(), connection.fits(task.text) ? std::string_view(task.text) : "");
}

// Ignoring it would have the task run again, most likely to the same end.
TaskAnswer answer_in(const LeasedMessage& leased) try {
  return read_answer(leased.body);
} catch (const InputError& error) {
  return {leased.key, {.error = fmt::format("a worker's answer cannot be read: {}", error.what())}};
}

}  // namespace

Dispatcher::Dispatcher(app::App& app)
    : app_(app),
      lease_(app.config().nats.lease_seconds),
      patience_(app.config().nats.unavailable_after_seconds),
      broker_(app.config().nats),
      live_workers_(patience_) {
  app.workers = [this] { return live_workers_.workers(); };
  app.blobs = {[this](const std::string& hash) { return text_of_task(hash); },
               [this](const std::string& hash, std::string_view bytes) {
                 if (hash_of(bytes) != hash) throw InputError("the body does not have that SHA-256");
                 accept(read_answer(bytes));
               }};
  threads_.emplace_back("tending the fleet", kTending, [this](const std::stop_token&) { tend(); });
  threads_.emplace_back("collecting answers", kTending, [this](const std::stop_token& stop) { collect(stop); });
  // Each has a window of its own, since only some workers have runners.
  using Lanes = std::vector<JobLane>;
  for (const Lanes& lanes :
       {Lanes{JobLane::replay}, Lanes{JobLane::long_replay}, Lanes{JobLane::rerun, JobLane::bisect}})
    threads_.emplace_back("dispatching", kTending, [this, lanes](const std::stop_token& stop) { feed(lanes, stop); });
}

void Dispatcher::tend() try {
  const std::shared_ptr<Connection> connection = broker_.connect();
  if (connection != declared_) {
    live_workers_.lose_contact();
    connection->declare_work_queue(kTasks);
    connection->declare_work_queue(kAnswers);
    connection->declare_register(kWorkers, patience_);
    connection->declare_consumer(kAnswers, kDaemonConsumer, ">", lease_);
    declared_ = connection;
  }

  const std::scoped_lock lock(mutex_);
  live_workers_.refresh(*connection);
  classes_ = live_workers_.classes();
  for (const WorkerClass& workers : classes_)
    connection->declare_consumer(kTasks, workers.queue, workers.queue + ".>", lease_);
  if (!classes_.empty()) reconcile(*connection);
  room_.notify_all();
  broker_.report("");
} catch (const Unavailable& error) {
  broker_.report(error.what());
  declared_.reset();
  live_workers_.lose_contact();
  const std::scoped_lock lock(mutex_);
  classes_.clear();
}

void Dispatcher::reconcile(Connection& connection) {
  // In this order, since a worker publishes its answer before it takes the task off the queue.
  std::set<std::string> queued = connection.keys(kTasks);
  const std::set<std::string> answered = connection.keys(kAnswers);
  for (const std::string& text : queued) {
    if (const std::optional<TaskKey> key = TaskKey::read(text)) find_dispatched(key->job);
  }
  for (auto next = dispatched_.begin(); next != dispatched_.end();) {
    auto& [job, dispatched] = *next++;
    reroute_if_stranded(dispatched, connection);
    for (const Task* task : dispatched.unanswered()) {
      const std::string key = task->key.text();
      if (queued.erase(key) == 0 && !answered.contains(key) && may_post(dispatched, *task)) post(connection, *task);
    }
    finish_if_answered(job);
  }
  for (const std::string& unwanted : queued) connection.remove(kTasks, unwanted);
}

void Dispatcher::reroute_if_stranded(DispatchedJob& dispatched, Connection& connection) {
  bool needs_plan = !dispatched.is_planned();
  for (const Task* task : dispatched.unanswered()) {
    if (std::ranges::count(classes_, task->key.queue, &WorkerClass::queue) > 0) continue;
    needs_plan = true;
    // The broker counts attempts within one queue only.
    const std::optional<StoredMessage> message = connection.find(kTasks, task->key.text());
    if (message && message->sequence <= connection.delivered_up_to(kTasks, task->key.queue)) dispatched.count_loss();
  }
  if (needs_plan) plan(dispatched);
}

void Dispatcher::plan(DispatchedJob& dispatched) {
  for (WorkerClass& workers : classes_) {
    workers.tasks = 0;
    for (const auto& [job, other] : dispatched_) workers.tasks += other.unanswered_in(workers.queue);
  }
  dispatched.plan(classes_);
}

bool Dispatcher::has_room_in(const std::vector<JobLane>& lanes) const {
  int room = 0;
  for (const WorkerClass& workers : classes_) {
    const WorkerStatus& offer = workers.offer;
    if (lanes.front() == JobLane::rerun && offer.runners.empty()) continue;
    room += lanes.front() == JobLane::replay ? kReplaysPerSlot * offer.slots : slots_for_long_work(offer.slots);
  }
  room = std::max(room, 1);
  std::size_t bytes = 0;
  for (const auto& [job, dispatched] : dispatched_) {
    room -= std::ranges::count(lanes, dispatched.job().lane);
    bytes += dispatched.job().request.size();
  }
  return !classes_.empty() && room > 0 && bytes < kMostBytesInFlight;
}

// A worker takes whatever is next in its class's queue, so long tasks are held back here until a slot is theirs.
bool Dispatcher::may_post(const DispatchedJob& dispatched, const Task& task) const {
  if (!dispatched.job().is_long()) return true;
  const auto workers = std::ranges::find(classes_, task.key.queue, &WorkerClass::queue);
  const auto ahead = std::count_if(long_jobs_.begin(), std::ranges::find(long_jobs_, dispatched.job().id),
                                   [&](Id job) { return dispatched_.at(job).unanswered_in(task.key.queue) > 0; });
  return workers != classes_.end() && ahead < slots_for_long_work(workers->offer.slots);
}

DispatchedJob& Dispatcher::admit(Job&& job) {
  const Id id = job.id;
  if (job.is_long()) long_jobs_.push_back(id);
  return dispatched_.try_emplace(id, std::move(job)).first->second;
}

void Dispatcher::feed(const std::vector<JobLane>& lanes, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (room_.wait(lock, stop, [&] { return has_room_in(lanes); })) {
    lock.unlock();
    std::optional<Job> job = app_.jobs().take(stop, lanes);
    lock.lock();
    if (!job) return;
    const Id id = job->id;
    DispatchedJob& dispatched = admit(std::move(*job));
    if (classes_.empty()) continue;
    plan(dispatched);
    try {
      for (const Task* task : dispatched.unanswered()) {
        if (may_post(dispatched, *task)) post(*broker_.current(), *task);
      }
    } catch (const Unavailable&) {
      classes_.clear();  // until the next round has found the broker, and posted what is missing
    }
    finish_if_answered(id);
  }
}

void Dispatcher::collect(const std::stop_token& stop) {
  Consumer answers(broker_, kAnswers, kDaemonConsumer);
  while (!stop.stop_requested()) {
    const std::optional<LeasedMessage> leased = answers.next();
    if (!leased) continue;
    accept(answer_in(*leased));
    leased->acknowledge();
  }
}

void Dispatcher::accept(TaskAnswer answer) {
  const std::optional<TaskKey> key = TaskKey::read(answer.key);
  if (!key) return;
  const std::scoped_lock lock(mutex_);
  if (DispatchedJob* dispatched = find_dispatched(key->job)) {
    dispatched->record(std::move(answer));
    finish_if_answered(key->job);
  }
}

// A job that was sent out before the daemon's last start is taken up again. Null for one that has finished.
DispatchedJob* Dispatcher::find_dispatched(Id job) {
  if (!dispatched_.contains(job)) {
    std::optional<Job> taken = app_.jobs().take(job);
    if (!taken) return nullptr;
    admit(std::move(*taken));
  }
  return &dispatched_.at(job);
}

void Dispatcher::finish_if_answered(Id job) {
  const std::optional<JobOutcome> outcome = dispatched_.at(job).outcome();
  if (!outcome) return;
  app_.jobs().finish(job, *outcome);
  if (!outcome->error.empty()) spdlog::warn("job {} is set aside: {}", job, outcome->error);
  dispatched_.erase(job);
  std::erase(long_jobs_, job);
  room_.notify_all();
}

std::string Dispatcher::text_of_task(const std::string& hash) {
  const std::scoped_lock lock(mutex_);
  if (classes_.empty()) throw Unavailable("the daemon has not heard from its fleet yet");
  for (const auto& [job, dispatched] : dispatched_) {
    for (const Task* task : dispatched.unanswered()) {
      if (task->key.hash == hash) return task->text;
    }
  }
  throw NotFound("no task under way has that hash");
}

}  // namespace opflake::fleet
