#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "storage/model/evidence.hpp"

namespace opflake::ingest {

/// The crash or infrastructure trouble that a line reports.
std::optional<Stop> read_sign(std::string_view line);

struct ExitSign {
  std::optional<Stop> stop;
  std::string sentence;
  bool aborted = false;  // by the program itself
};

/// What an exit status says of how the process ended.
ExitSign read_status(int status);

struct StopKinds {
  bool crash = false;
  bool infrastructure = false;
};

/// What any line of the text reports.
StopKinds signs_in(std::string_view text);

/// What the end of a job's output says became of the job itself.
StopKinds reported_deaths(std::string_view text);

/// Whether it says that the job failed, for any reason.
bool reports_failed_job(std::string_view text);

}  // namespace opflake::ingest
