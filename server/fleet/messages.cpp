#include "server/fleet/messages.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/system/digest.hpp"
#include "storage/json/job.hpp"
#include "storage/model/levels.hpp"
#include "storage/model/words.hpp"

namespace opflake::fleet {

BOOST_DESCRIBE_STRUCT(TaskAnswer, (), (key, outcome))

std::string lost_workers_reason() {
  return fmt::format("the worker that ran it was lost {} times, so the job may be the cause", kMostAttempts);
}

std::string hash_of(std::string_view bytes) { return hex_of(sha256(bytes)); }

std::string TaskKey::text() const { return fmt::format("{}.{}.{}", queue, job, hash); }

std::optional<TaskKey> TaskKey::read(std::string_view text) {
  const std::size_t first = text.find('.');
  const std::size_t last = text.rfind('.');
  if (first == last) return std::nullopt;
  const TaskKey key{std::string(text.substr(0, first)),
                    whole_number(text.substr(first + 1, last - first - 1)).value_or(0),
                    std::string(text.substr(last + 1))};
  const bool is_hash = key.hash.size() == 64 && key.hash.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hash && key.text() == text ? std::optional(key) : std::nullopt;
}

std::string task_text(const Job& job) { return json::to_text(job); }
Job read_task(std::string_view text) { return json::from_text<Job>(text); }

std::string answer_text(const TaskAnswer& answer) { return json::to_text(answer); }

TaskAnswer read_answer(std::string_view text) {
  auto answer = json::from_text<TaskAnswer>(text);
  if (answer.outcome.result.empty() == answer.outcome.error.empty())
    throw InputError("an answer has either a result or an error");
  return answer;
}

std::string announcement_text(const WorkerStatus& worker) { return json::to_text(worker); }

WorkerStatus read_announcement(std::string_view text) {
  auto worker = json::from_text<WorkerStatus>(text);
  if (worker.levels.empty() || worker.slots < 1 || worker.slots > 1024)
    throw InputError("a worker has at least one ISA level, and 1 to 1024 slots");
  return worker;
}

std::string queue_of(const WorkerStatus& worker) {
  WorkerStatus abilities{.vendor = worker.vendor,
                         .levels = worker.levels,
                         .onednn_versions = worker.onednn_versions,
                         .runners = worker.runners};
  std::ranges::sort(abilities.onednn_versions);
  return fmt::format("{}-{:.12}", name_of(highest_of(worker.levels)), hash_of(json::to_text(abilities)));
}

}  // namespace opflake::fleet
