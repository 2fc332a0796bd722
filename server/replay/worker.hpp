#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "probes/spec/messages.hpp"
#include "server/system/process.hpp"

namespace opflake::replay {

/// What all of a pool's workers share.
struct Workplace {
  Descriptor memory;
  Descriptor cancelled;  // turns readable, for good
  std::chrono::seconds timeout;
  int memory_mib = 0;
};

/// One probe process at one level, started when first needed and again after it is lost.
class Worker {
 public:
  Worker(std::filesystem::path probe, Isa level, const Workplace& workplace);

  /// Starts a step, first loading the case if this process does not hold it. Each is followed by one `receive`.
  void send(const std::shared_ptr<const std::string>& load, const spec::Order& order);

  /// Where the process crashed, hung or failed, the answer has `error` set, and its cell says how.
  /// Throws Unavailable once the pool is cancelled.
  spec::Answer receive();

  /// Starts the process and has it load a case, without waiting.
  void warm_up(const std::shared_ptr<const std::string>& load);
  /// Has it free what it holds for its case, without waiting.
  void release();
  void stop();
  /// Kills it without waiting for its end.
  void signal_stop() const;

  /// Empty until it has answered.
  const std::string& onednn_version() const { return onednn_version_; }

 private:
  bool await(int descriptor, short events);
  void write_line(std::string_view line);
  std::optional<std::string> read_line();
  spec::Answer lose(bool in_kernel);

  std::filesystem::path probe_;
  Isa level_;
  const Workplace& workplace_;
  std::optional<Child> child_;
  Descriptor channel_;
  std::string received_;
  std::weak_ptr<const std::string> loaded_;
  bool holds_case_ = false;
  int unanswered_ = 0;
  Deadline deadline_;
  std::string onednn_version_;
};

}  // namespace opflake::replay
