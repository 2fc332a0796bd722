#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "storage/model/report.hpp"

namespace opflake::ingest {

/// What keeps a run from being complete, as far as its files show.
struct Gaps {
  std::string stopped;             // the run was interrupted, or failed outside its tests
  std::string undescribed;         // failures that a file counts or hints at, and that another may describe
  std::set<int> failure_statuses;  // exit statuses that its runners give for the failures read, beside the usual ones

  bool unfinished = false;  // the log ends before the run does

  void add(const Gaps& more);
};

/// What one file or archive holds. Its failures do not yet include the job's.
struct FileReport : Report {
  Gaps gaps;
};

/// Adds what the console shows and the reports lack. Both are of the same execution.
void add_console(FileReport& reports, FileReport console);

/// Makes one failure of the job from the gaps, and from an exit status that no failure accounts for. `output` is the
/// end of what the command printed.
Report close_report(FileReport file, std::optional<int> status, std::string_view output);

}  // namespace opflake::ingest
