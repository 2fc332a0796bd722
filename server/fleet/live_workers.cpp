#include "server/fleet/live_workers.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "server/fleet/messages.hpp"

namespace opflake::fleet {
namespace {

constexpr std::chrono::milliseconds kGathering{1500};  // a little over the workers' heartbeat

std::optional<WorkerStatus> member_from(const StoredMessage& message) try {
  WorkerStatus worker = read_announcement(message.body);
  spdlog::info("worker {} joined queue {}", worker.host, queue_of(worker));
  return worker;
} catch (const InputError& error) {
  spdlog::warn("a worker's announcement is ignored: {}", error.what());
  return std::nullopt;
}

void add_to_class(std::vector<WorkerClass>& classes, const WorkerStatus& worker) {
  std::string queue = queue_of(worker);
  const auto known = std::ranges::find(classes, queue, &WorkerClass::queue);
  if (known == classes.end()) {
    classes.push_back({std::move(queue), worker});
  } else {
    known->offer.slots += worker.slots;
  }
}

}  // namespace

void LiveWorkers::refresh(Connection& connection) {
  const std::set<std::string> present = connection.keys(kWorkers);
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(in_contact_, true)) keep_all_until_ = after(patience_);
  for (const std::string& key : present) {
    if (members_.contains(key)) continue;
    if (const auto message = connection.find(kWorkers, key)) members_[key] = member_from(*message);
  }
  std::erase_if(members_, [&](const auto& member) {
    const bool gone = !present.contains(member.first) && after({}) >= keep_all_until_;
    if (gone && member.second) spdlog::info("worker {} is gone", member.second->host);
    return gone;
  });

  if (classes_.empty()) gathered_at_ = after(kGathering);
  classes_.clear();
  for (const auto& [key, worker] : members_) {
    if (worker) add_to_class(classes_, *worker);
  }
}

void LiveWorkers::lose_contact() {
  const std::scoped_lock lock(mutex_);
  in_contact_ = false;
}

std::vector<WorkerClass> LiveWorkers::classes() const {
  const std::scoped_lock lock(mutex_);
  return in_contact_ && after({}) >= gathered_at_ ? classes_ : std::vector<WorkerClass>();
}

std::vector<WorkerStatus> LiveWorkers::workers() const {
  const std::scoped_lock lock(mutex_);
  std::vector<WorkerStatus> workers;
  for (const auto& [key, worker] : members_) {
    if (worker && in_contact_) workers.push_back(*worker);
  }
  std::ranges::sort(workers, {}, &WorkerStatus::host);
  return workers;
}

}  // namespace opflake::fleet
