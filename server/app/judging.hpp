#pragma once

#include <map>
#include <optional>

#include "storage/model/failure_facts.hpp"
#include "storage/model/replay.hpp"
#include "storage/sqlite/failure_text.hpp"

namespace opflake::app {

Judgement judgement_of(const Finding& finding);

/// Makes the findings of stored failures, before history. Findings are not stored: they are made from the text and
/// the jobs' results whenever they are read, so they always follow today's rules.
class FailureJudge {
 public:
  explicit FailureJudge(store::Db& db) : db_(db) {}

  Finding finding_of(const FailureFacts& facts, std::string_view commit);

 private:
  struct Replayed {
    std::optional<Replay> replay;  // none while its job is unfinished
    std::string error;             // why it was set aside
  };
  const Replayed& replayed_by(std::optional<Id> job);

  store::Db& db_;
  store::FailureReader reader_;
  std::map<std::optional<Id>, Replayed> replays_;  // many failures share one
};

}  // namespace opflake::app
