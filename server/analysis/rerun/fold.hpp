#pragma once

#include <string_view>

#include "storage/model/trial.hpp"

namespace opflake::rerun {

/// Folds a job's result into the finding that CI's report gave. A rerun of other code never clears the failure, and
/// none clears an error greater than the noise that it measured.
Finding with_rerun(Finding own, JobResult result, std::string_view failing_commit);

}  // namespace opflake::rerun
