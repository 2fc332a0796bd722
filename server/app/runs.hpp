#pragma once

#include <string>

#include "server/app/snapshot.hpp"

namespace opflake::app {

/// Of any commit where `commit` is empty.
Page<Run> list_runs(ProjectSnapshot& snapshot, const std::string& commit, store::RunFilter filter,
                    const Paging& paging);

/// One commit or, where none is named, the latest few: by default 20, or as many as hold 5,000 failures.
std::vector<store::Revision> commits_in_scope(ProjectSnapshot& snapshot, const std::string& commit,
                                              const std::string& branch, std::optional<int> recent_commits);

/// Their runs.
std::vector<Id> runs_in_scope(ProjectSnapshot& snapshot, const std::string& commit, const std::string& branch,
                              std::optional<int> recent_commits);

}  // namespace opflake::app
