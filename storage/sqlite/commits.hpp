#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/page.hpp"
#include "storage/model/run.hpp"

/// Commits, their ancestry, and the branches and tags that name them.
namespace opflake::store {

class Db;

/// A commit that has a run.
struct Revision {
  Id id = 0;
  std::string commit;  // empty for a run that named none
  std::string branch;  // the main one if it has been there, and else its first
  Time started;
  std::int64_t position = 0;  // rises with ancestry where that is known, and else with time
  bool from_format_2 = false;
};

/// What a sender knows of where a commit comes from.
struct Ancestry {
  std::vector<std::string> parents;
  std::vector<std::string> ancestors;  // its first parent, that one's, and so on
};

/// A hash in lower case, and any other name as it is.
std::string spelling_of(std::string_view commit);

/// Stores what a run tells of its commit, and returns the revision. Throws InputError for a short hash that begins
/// several commits.
Id note_commit(Db& db, Id project, const Run& run, const Ancestry& ancestry);

/// Takes back what a run that is gone had told, but for the ancestry.
void recount_commit(Db& db, Id revision);

/// By tag, branch, or any form of its hash. Throws InputError for a short hash that begins several commits.
std::optional<Revision> find_revision(Db& db, Id project, std::string_view name);

/// The same, but a commit without a run gives its nearest ancestor that has one.
std::optional<Revision> find_revision_or_ancestor(Db& db, Id project, std::string_view name);

/// An earlier commit than `head` that CI has since tested afresh under this branch or tag. Either the name was moved
/// back to it, or someone started an old build again; the runs do not tell which.
std::optional<Revision> revision_returned_to(Db& db, Id project, std::string_view name, Id head);

/// The nearest first parent that has a run. Where ancestry is not known: the commit before it on its branch, or else
/// on `main_branch`, or else on no branch.
std::optional<Revision> revision_before(Db& db, Id project, const Revision& revision, const std::string& main_branch);

/// Newest first; the cursor is a revision that they come before. Any branch where `branch` is empty.
Page<Revision> list_revisions(Db& db, Id project, const std::string& branch, const Paging& paging);

bool is_or_merges(Db& db, Id revision, Id other);
std::vector<std::string> branches_of(Db& db, Id revision);

/// The most recently moved first.
std::vector<std::string> recent_branches(Db& db, Id project);

/// Of the latest commits: the most used of the customary names, or else of all. Empty if they name no branch.
std::string main_branch(Db& db, Id project);

/// The least position among the commits that runs after `run` have told something of.
std::optional<std::int64_t> oldest_change_after(Db& db, Id project, Id run);

}  // namespace opflake::store
