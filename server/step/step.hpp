#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "server/step/passthrough.hpp"
#include "server/system/files.hpp"
#include "storage/model/margins.hpp"

/// The one CI step: a test command, run so that it leaves all that the daemon can use.
namespace opflake::step {

struct StepOptions {
  std::vector<std::string> command;
  std::vector<std::string> report_places;  // more files and folders that it may write reports to
  bool tensors = true;                     // whether failing ops leave their cases
};

struct StepResult {
  PassedThrough run;
  std::vector<std::filesystem::path> files;  // the reports and op cases that it wrote
  Margins margins;
};

/// pytest, GoogleTest and ctest are asked for a report, which goes in `scratch`.
StepResult run_step(const StepOptions& options, const TempDir& scratch, const HeldSignals& signals);

}  // namespace opflake::step
