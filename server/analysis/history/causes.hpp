#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "server/analysis/history/changes.hpp"
#include "server/analysis/history/groups.hpp"

namespace opflake::analysis::history {

enum class SetupFactor { isa, vendor, onednn, cpu, job };
constexpr auto names_of(SetupFactor) {
  return name_list("the ISA level", "the CPU vendor", "the use of oneDNN", "the CPU model", "the job");
}

/// The group of setups that the failures follow best.
struct Cause {
  SetupGroup group;
  Sides sides;
  Contrast first_attempts;
  double chance = 1;                    // of so uneven a spread, for this one test and group
  bool uncontradicted = false;          // while it failed, it always failed inside and never outside
  bool proven = false;                  // otherwise it is only a lead
  std::vector<SetupFactor> confounded;  // factors outside the description that also part the two sides

  bool follows_cpu() const { return group.levels || group.family || !group.vendor.empty() || !group.cpu.empty(); }
};

/// `periods` are those of the main line with all setups together. Setups are compared only within one of them, so
/// that a break that comes with a change of machines is not put down to the machines. `harmful` says that rounding
/// cannot explain the failures.
std::optional<Cause> find_cause(const Timeline& timeline, const SetupOutcomes& outcomes, const Line& main,
                                const Periods& periods, bool harmful);

}  // namespace opflake::analysis::history
