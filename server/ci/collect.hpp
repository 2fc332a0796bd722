#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/ci/test_names.hpp"
#include "server/ci/webhook.hpp"
#include "storage/model/report.hpp"

namespace opflake::ci {

struct Collected {
  std::optional<Report> report;    // nothing for a job that passed and ran no test
  std::vector<std::string> notes;  // on files that were passed over
};

/// Makes one report of each job's artifacts and log. A job that failed always gets a failure, and a failure that is in
/// both a report and the log counts once. Jobs with no log come first, since their reports may be any other job's.
class Collector {
 public:
  /// With `waits_for_logs`, a log that the file store lacks is taken to be on its way, unless its job was interrupted.
  Collector(const Api& api, bool waits_for_logs) : api_(api), waits_for_logs_(waits_for_logs) {}

  /// Throws what the API throws.
  Collected collect(const CiJob& job);

 private:
  std::string fetch_log(const CiJob& job, std::vector<std::string>& notes) const;
  std::optional<Report> join(const CiJob& job, std::optional<Report> reported, Report log) const;

  const Api& api_;
  bool waits_for_logs_;
  TestNames unowned_failures_;
  bool has_unowned_reports_ = false;
};

}  // namespace opflake::ci
