#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/fleet/broker.hpp"
#include "storage/model/job.hpp"

/// What the daemon and its workers say to each other. Readers throw InputError.
namespace opflake::fleet {

/// A task is a job, or the part of one that a class of workers runs. It and its answer have the same key.
constexpr BrokerStream kTasks{"OPFLAKE_TASKS", "opflake.tasks."};
constexpr BrokerStream kAnswers{"OPFLAKE_ANSWERS", "opflake.answers."};
constexpr BrokerStream kWorkers{"OPFLAKE_WORKERS", "opflake.workers."};

/// A task whose worker is lost this many times is set aside.
constexpr int kMostAttempts = 3;
std::string lost_workers_reason();

/// SHA-256, in hexadecimal.
std::string hash_of(std::string_view bytes);

struct TaskKey {
  std::string queue;  // the name of a class of workers
  Id job = 0;
  std::string hash;  // of the task's text, so that no answer fits another database's job of the same number

  std::string text() const;
  static std::optional<TaskKey> read(std::string_view text);
};

std::string task_text(const Job& job);
Job read_task(std::string_view text);

struct TaskAnswer {
  std::string key;
  JobOutcome outcome;
};

std::string answer_text(const TaskAnswer& answer);
TaskAnswer read_answer(std::string_view text);

std::string announcement_text(const WorkerStatus& worker);
WorkerStatus read_announcement(std::string_view text);

/// Workers that can stand in for each other have the same, such as "avx2-3f9c01d2a4e7".
std::string queue_of(const WorkerStatus& worker);

}  // namespace opflake::fleet
