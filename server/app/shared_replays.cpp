#include "server/app/shared_replays.hpp"

#include "storage/json/replay.hpp"
#include "storage/sqlite/jobs.hpp"

namespace opflake::app {

std::shared_ptr<const SharedReplays::Finished> SharedReplays::find(Id project, const std::string& request) {
  using namespace std::chrono_literals;
  constexpr std::size_t kLongestRequest = 4096;  // one with tensors in it seldom comes again
  constexpr std::size_t kMostRemembered = 256;
  if (request.size() > kLongestRequest) return nullptr;

  const auto now = std::chrono::steady_clock::now();
  const std::scoped_lock lock(mutex_);
  const auto known = remembered_.find(std::tie(project, request));
  if (known != remembered_.end() && now < known->second.until) return known->second.finished;
  if (remembered_.size() == kMostRemembered) remembered_.clear();
  std::shared_ptr<const Finished> finished = load(project, request);
  remembered_[{project, request}] = {finished, now + (finished ? 10min : 100ms)};
  return finished;
}

std::shared_ptr<const SharedReplays::Finished> SharedReplays::load(Id project, const std::string& request) const {
  const auto db = store_.read();
  const std::optional<Id> job = store::find_job(*db, project, request, Time::now() - kSharedFor);
  const std::optional<JobOutcome> outcome = job ? store::job_outcome(*db, *job) : std::nullopt;
  if (!outcome) return nullptr;
  return std::make_shared<Finished>(Finished{*job, json::from_text<Replay>(outcome->result)});
}

}  // namespace opflake::app
