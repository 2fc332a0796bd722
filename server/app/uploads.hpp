#pragma once

#include <optional>
#include <string>

#include "server/app/app.hpp"
#include "storage/model/report.hpp"
#include "storage/model/run.hpp"
#include "storage/sqlite/commits.hpp"

namespace opflake::app {

struct Upload {
  std::string project;
  std::string bytes;
  Run stated;            // what the sender says of the run; `started` is the time of receipt if left at zero
  std::string identity;  // with the bytes, what makes a second upload a resend
  bool may_create_project = false;
  std::optional<Report> report;  // in place of the bytes, where they have been read already
  store::Ancestry ancestry;
  std::string begun;  // the sender's key for a run, by which its report takes the place of its announcement
};

struct Receipt {
  Run run;
  bool is_new = false;
};

/// Reads, judges and stores an upload with its jobs, and returns once all of that is on disk. A resend changes
/// nothing. Throws InputError or Unavailable, having stored nothing.
Receipt accept_upload(App& app, Upload upload);

/// Stores that a job has begun, so that its commit waits for it.
Receipt announce_run(App& app, const Upload& upload);

/// Leaves a trace on the upload's commit, if it names one: what could not be read may have held anything.
void note_refusal(App& app, const Upload& upload, std::string_view reason);

}  // namespace opflake::app
