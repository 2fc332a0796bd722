#pragma once

#include <optional>
#include <string>

#include "storage/model/finding.hpp"

/// Failures on a family of CPUs that no worker has.
namespace opflake::analysis {

/// The experiment that takes the place of a rerun.
std::string next_step_at(Isa level);

/// If CI ran at such a level, gives the matrix unavailable cells there, and the verdict a step that can be taken there.
void note_if_out_of_reach(Finding& finding, std::optional<Isa> ran_at);

}  // namespace opflake::analysis
