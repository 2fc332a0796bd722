#pragma once

#include <string>

#include "server/app/app.hpp"

namespace opflake::app {

struct Upload {
  std::string project;
  std::string bytes;
  Run stated;            // what the sender says of the run; `started` is the time of receipt if left at zero
  std::string identity;  // with the bytes, what makes a second upload a resend
  bool may_create_project = false;
  std::optional<Report> report;  // in place of the bytes, where they have been read already
};

struct Receipt {
  Run run;
  bool is_new = false;
};

/// Reads, judges and stores an upload with its jobs, and returns once all of that is on disk. A resend changes
/// nothing. Throws InputError, or Unavailable, having stored nothing.
Receipt accept_upload(App& app, Upload upload);

}  // namespace opflake::app
