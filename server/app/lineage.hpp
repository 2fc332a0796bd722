#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "server/analysis/release/expectations.hpp"
#include "storage/sqlite/commits.hpp"

/// A commit's results, and those of the commits before it.
namespace opflake::app {

class ProjectSnapshot;

/// They refer to `reading`. Empty for a commit without a run.
analysis::Outcomes outcomes_of(ProjectSnapshot& snapshot, const std::optional<store::Revision>& revision);

std::optional<store::Revision> commit_before(ProjectSnapshot& snapshot, const store::Revision& revision);

/// Newest first, beginning with `newest`.
std::vector<store::Revision> line_from(ProjectSnapshot& snapshot, std::optional<store::Revision> newest,
                                       std::size_t most);

/// What is expected of a child of `parent`. It follows from all of its ancestors, so it is remembered.
analysis::Expectations expectations_after(ProjectSnapshot& snapshot, const std::optional<store::Revision>& parent);

/// The expectations after some recent commits, as of one state of the project.
struct KnownExpectations {
  struct CachedExpectations {
    std::int64_t position = 0;
    analysis::Expectations expected;
  };

  std::mutex mutex;
  Id last_run = 0;
  std::int64_t edits = 0;
  std::map<Id, CachedExpectations> by_revision;
};

}  // namespace opflake::app
