#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "server/analysis/history/history.hpp"
#include "server/analysis/history/outcomes.hpp"
#include "storage/model/levels.hpp"

/// The ways in which setups can be grouped.
namespace opflake::analysis::history {

/// A description of setups. What is not set does not matter.
struct SetupGroup {
  std::optional<std::pair<Isa, Isa>> levels;  // lowest and highest
  std::optional<IsaFamily> family;
  std::string_view vendor;
  std::optional<bool> onednn;
  std::string_view cpu;
  std::string_view job;
};

Side side_of(const Setup& setup, const SetupGroup& group);

struct CandidateGroup {
  SetupGroup group;
  double handicap = 0;  // in log-likelihood: a narrower or less telling description has to fit clearly better
};

/// The groups that the failures might follow, given each setup's first attempts.
std::vector<CandidateGroup> candidates_among(const Timeline& timeline, const std::vector<Tally>& by_setup);

}  // namespace opflake::analysis::history
