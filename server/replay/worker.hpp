#pragma once

#include <memory>
#include <optional>
#include <string>

#include "probes/spec/messages.hpp"
#include "server/replay/probe.hpp"

namespace opflake::replay {

/// A probe's process for one level, started when first needed and again after it is lost.
class Worker {
 public:
  Worker(Probe& probe, Isa level, const Workplace& workplace);

  /// Starts a step, first loading the case if this process does not hold it. Each is followed by one `receive`.
  void send(const std::shared_ptr<const std::string>& load, const spec::Order& order);

  /// Where the process crashed, hung or failed, the answer has `error` set, and its cell says how.
  /// Throws Unavailable once the pool is cancelled.
  spec::Answer receive();

  /// Starts the process and has it load a case, without waiting.
  void warm_up(const std::shared_ptr<const std::string>& load);
  /// Has it free what it holds for its case, without waiting.
  void release();
  Exit stop();

  /// Empty until it has answered.
  const std::string& onednn_version() const { return onednn_version_; }

 private:
  void write_line(std::string_view line);
  spec::Answer lose(bool in_kernel);

  Probe& probe_;
  Isa level_;
  const Workplace& workplace_;
  std::optional<Channel> channel_;
  std::weak_ptr<const std::string> loaded_;
  bool holds_case_ = false;
  int unanswered_ = 0;
  std::string onednn_version_;
};

}  // namespace opflake::replay
