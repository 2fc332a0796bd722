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
Answer answer_in(const Delivery& delivery) try { return read_answer(delivery.body); } catch (const InputError& error) {
  return {delivery.key, {.error = fmt::format("a worker's answer cannot be read: {}", error.what())}};
}

}  // namespace

Dispatcher::Dispatcher(app::App& app)
    : app_(app),
      lease_(app.config().nats.lease_seconds),
      patience_(app.config().nats.unavailable_after_seconds),
      broker_(app.config().nats),
      roster_(patience_) {
  app.workers = [this] { return roster_.workers(); };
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
    roster_.lose_contact();
    connection->declare_work_queue(kTasks);
    connection->declare_work_queue(kAnswers);
    connection->declare_register(kWorkers, patience_);
    connection->declare_consumer(kAnswers, kDaemonConsumer, ">", lease_);
    declared_ = connection;
  }

  const std::scoped_lock lock(mutex_);
  roster_.refresh(*connection);
  classes_ = roster_.classes();
  for (const WorkerClass& workers : classes_)
    connection->declare_consumer(kTasks, workers.queue, workers.queue + ".>", lease_);
  if (!classes_.empty()) reconcile(*connection);
  room_.notify_all();
  broker_.report("");
} catch (const Unavailable& error) {
  broker_.report(error.what());
  declared_.reset();
  roster_.lose_contact();
  const std::scoped_lock lock(mutex_);
  classes_.clear();
}

void Dispatcher::reconcile(Connection& connection) {
  // In this order, since a worker publishes its answer before it takes the task off the queue.
  std::set<std::string> queued = connection.keys(kTasks);
  const std::set<std::string> answered = connection.keys(kAnswers);
  for (const std::string& text : queued) {
    if (const std::optional<TaskKey> key = TaskKey::read(text)) flight_of(key->job);
  }
  for (auto next = flights_.begin(); next != flights_.end();) {
    auto& [job, flight] = *next++;
    reroute_if_stranded(flight, connection);
    for (const Task* task : flight.unanswered()) {
      const std::string key = task->key.text();
      if (queued.erase(key) == 0 && !answered.contains(key) && may_post(flight, *task)) post(connection, *task);
    }
    finish_if_answered(job);
  }
  for (const std::string& unwanted : queued) connection.remove(kTasks, unwanted);
}

void Dispatcher::reroute_if_stranded(Flight& flight, Connection& connection) {
  bool needs_plan = !flight.is_planned();
  for (const Task* task : flight.unanswered()) {
    if (std::ranges::count(classes_, task->key.queue, &WorkerClass::queue) > 0) continue;
    needs_plan = true;
    // The broker counts attempts within one queue only.
    const std::optional<StoredMessage> message = connection.find(kTasks, task->key.text());
    if (message && message->sequence <= connection.delivered_up_to(kTasks, task->key.queue)) flight.count_loss();
  }
  if (needs_plan) plan(flight);
}

void Dispatcher::plan(Flight& flight) {
  for (WorkerClass& workers : classes_) {
    workers.tasks = 0;
    for (const auto& [job, other] : flights_) workers.tasks += other.unanswered_in(workers.queue);
  }
  flight.plan(classes_);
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
  for (const auto& [job, flight] : flights_) {
    room -= std::ranges::count(lanes, flight.job().lane);
    bytes += flight.job().request.size();
  }
  return !classes_.empty() && room > 0 && bytes < kMostBytesInFlight;
}

// A worker takes whatever is next in its class's queue, so long tasks are held back here until a slot is theirs.
bool Dispatcher::may_post(const Flight& flight, const Task& task) const {
  if (!flight.job().is_long()) return true;
  const auto workers = std::ranges::find(classes_, task.key.queue, &WorkerClass::queue);
  const auto ahead = std::count_if(long_flights_.begin(), std::ranges::find(long_flights_, flight.job().id),
                                   [&](Id job) { return flights_.at(job).unanswered_in(task.key.queue) > 0; });
  return workers != classes_.end() && ahead < slots_for_long_work(workers->offer.slots);
}

Flight& Dispatcher::admit(Job job) {
  const Id id = job.id;
  if (job.is_long()) long_flights_.push_back(id);
  return flights_.try_emplace(id, std::move(job)).first->second;
}

void Dispatcher::feed(const std::vector<JobLane>& lanes, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (room_.wait(lock, stop, [&] { return has_room_in(lanes); })) {
    lock.unlock();
    std::optional<Job> job = app_.jobs().take(stop, lanes);
    lock.lock();
    if (!job) return;
    const Id id = job->id;
    Flight& flight = admit(std::move(*job));
    if (classes_.empty()) continue;
    plan(flight);
    try {
      for (const Task* task : flight.unanswered()) {
        if (may_post(flight, *task)) post(*broker_.current(), *task);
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
    const std::optional<Delivery> delivery = answers.next();
    if (!delivery) continue;
    accept(answer_in(*delivery));
    delivery->acknowledge();
  }
}

void Dispatcher::accept(Answer answer) {
  const std::optional<TaskKey> key = TaskKey::read(answer.key);
  if (!key) return;
  const std::scoped_lock lock(mutex_);
  if (Flight* flight = flight_of(key->job)) {
    flight->record(std::move(answer));
    finish_if_answered(key->job);
  }
}

// A job that was sent out before the daemon's last start is taken up again. Null for one that has finished.
Flight* Dispatcher::flight_of(Id job) {
  if (!flights_.contains(job)) {
    std::optional<Job> taken = app_.jobs().take(job);
    if (!taken) return nullptr;
    admit(std::move(*taken));
  }
  return &flights_.at(job);
}

void Dispatcher::finish_if_answered(Id job) {
  const std::optional<JobOutcome> outcome = flights_.at(job).outcome();
  if (!outcome) return;
  app_.jobs().finish(job, *outcome);
  if (!outcome->error.empty()) spdlog::warn("job {} is set aside: {}", job, outcome->error);
  flights_.erase(job);
  std::erase(long_flights_, job);
  room_.notify_all();
}

std::string Dispatcher::text_of_task(const std::string& hash) {
  const std::scoped_lock lock(mutex_);
  if (classes_.empty()) throw Unavailable("the daemon has not heard from its fleet yet");
  for (const auto& [job, flight] : flights_) {
    for (const Task* task : flight.unanswered()) {
      if (task->key.hash == hash) return task->text;
    }
  }
  throw NotFound("no task under way has that hash");
}

}  // namespace opflake::fleet
