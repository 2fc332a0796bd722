#pragma once

#include <string>
#include <vector>

#include "server/analysis/replay/diagnosis.hpp"

namespace opflake::analysis {

/// "oneDNN below AVX-512 and native kernels at AVX2".
/// A host is named only where another host's like cell is not among these.
std::string name_cells(const Cells& cells, const Replay& replay);

/// One sentence, for a finding whose class, source and error are set.
std::string summary_of(const Replay& replay, const ReplayDiagnosis& diagnosis, const Finding& finding);

/// The facts behind a verdict, with their numbers.
std::vector<std::string> evidence_for(const Replay& replay, const ReplayDiagnosis& diagnosis);

}  // namespace opflake::analysis
