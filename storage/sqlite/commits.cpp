#include "storage/sqlite/commits.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include <deque>

#include "storage/model/errors.hpp"
#include "storage/sqlite/db.hpp"

namespace opflake::store {
namespace {

constexpr std::string_view kIsCustomary = "name in ('main', 'master', 'develop', 'trunk')";
constexpr std::size_t kShortestHash = 7;
constexpr std::size_t kLongestHash = 64;
constexpr int kMostAncestorsVisited = 10'000;  // which also ends a walk round a cycle that a sender made up

std::string select_revisions(std::string_view rest) {
  return fmt::format(R"(select v.id, v.sha, coalesce((select name from ref where revision = v.id and not is_tag
                                                      order by {} desc, position limit 1), ''),
                               v.started, v.position, v.from_format_2 from {})",
                     kIsCustomary, rest);
}

bool is_hash(std::string_view name) {
  return name.size() >= kShortestHash && name.size() <= kLongestHash &&
         name.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

std::optional<Id> commit_spelled(Db& db, Id project, std::string_view sha) {
  return db.row<Id>("select id from revision where project = ? and sha = ? and sha != ''", project, sha);
}

// Under a longer or a shorter form of the hash.
std::optional<Id> commit_spelled_otherwise(Db& db, Id project, std::string_view sha) {
  if (!is_hash(sha)) return std::nullopt;
  const auto longer = db.rows<Id>(R"(select id from revision where project = ?1 and sha != '' and sha > ?2
                                     and sha < ?2 || 'g' and sha not glob '*[^0-9a-f]*' limit 2)",
                                  project, sha);
  if (longer.size() > 1) throw InputError(fmt::format("more than one commit begins with {}", sha));
  if (!longer.empty()) return longer.front();
  return db.row<Id>(R"(select id from revision where project = ?1 and sha != '' and sha >= substr(?2, 1, ?3)
                       and sha < ?2 and sha = substr(?2, 1, length(sha)) order by sha desc limit 1)",
                    project, sha, kShortestHash);
}

Id commit_id(Db& db, Id project, std::string_view commit) {
  const std::string sha = spelling_of(commit);
  if (const auto known = commit_spelled(db, project, sha)) return *known;
  if (const auto known = commit_spelled_otherwise(db, project, sha)) {
    db.run("update revision set sha = ?1 where id = ?2 and length(sha) < length(?1)", sha, *known);
    return *known;
  }
  return db.insert("insert into revision(project, sha, started, tested) values(?, ?, ?, 0)", project, sha, INT64_MAX);
}

// Positions only ever fall, so the order in which runs arrive does not matter.
void place_ancestors(Db& db, std::deque<Id> children, Id run) {
  for (int visited = 0; !children.empty() && visited < kMostAncestorsVisited; ++visited) {
    const Id child = children.front();
    children.pop_front();
    const std::int64_t bound = db.row<std::int64_t>("select position - 1 from revision where id = ?", child).value();
    for (const Id parent : db.rows<Id>(R"(update revision set precedes = ?1, changed_by = ?2 where precedes > ?1
                                          and id in (select parent from parent where revision = ?3) returning id)",
                                       bound, run, child)) {
      db.run("update ref set position = ?1 where revision = ?2 and position > ?1", bound, parent);
      children.push_back(parent);
    }
  }
}

// The commits that it told the parents of for the first time.
std::deque<Id> add_parents(Db& db, Id project, Id revision, const Ancestry& ancestry, Id run) {
  std::deque<Id> children;
  const auto link = [&](Id child, std::size_t nth, const std::string& name) {
    const Id parent = commit_id(db, project, name);
    if (parent != child && db.run("insert or ignore into parent values(?, ?, ?)", child, nth, parent)) {
      db.run("update revision set changed_by = ? where id = ?", run, child);
      children.push_back(child);
    }
    return parent;
  };
  for (std::size_t nth = 0; nth < ancestry.parents.size(); ++nth) link(revision, nth, ancestry.parents[nth]);
  for (const std::string& ancestor : ancestry.ancestors) revision = link(revision, 0, ancestor);
  return children;
}

std::optional<Id> named_by_ref(Db& db, Id project, bool is_tag, std::string_view name) {
  return db.row<Id>(R"(select revision from ref where project = ? and is_tag = ? and name = ?
                       order by position desc, revision desc limit 1)",
                    project, is_tag, name);
}

std::optional<Id> commit_named(Db& db, Id project, std::string_view name) {
  const std::string sha = spelling_of(name);
  std::optional<Id> found = commit_spelled(db, project, sha);
  if (!found) found = named_by_ref(db, project, true, name);
  if (!found) found = named_by_ref(db, project, false, name);
  return found ? found : commit_spelled_otherwise(db, project, sha);
}

std::optional<Revision> tested_revision(Db& db, std::optional<Id> id) {
  static const std::string sql = select_revisions("revision v where v.id = ? and v.tested");
  return db.row<Revision>(sql, id);
}

std::optional<Id> first_parent(Db& db, Id revision) {
  return db.row<Id>("select parent from parent where revision = ? and nth = 0", revision);
}

std::optional<Revision> nearest_tested(Db& db, std::optional<Id> id) {
  for (int visited = 0; id && visited < kMostAncestorsVisited; ++visited, id = first_parent(db, *id)) {
    if (auto found = tested_revision(db, id)) return found;
  }
  return std::nullopt;
}

}  // namespace

std::string spelling_of(std::string_view commit) {
  return is_hash(commit) ? boost::to_lower_copy(std::string(commit)) : std::string(commit);
}

Id note_commit(Db& db, Id project, const Run& run, const Ancestry& ancestry) {
  const Id revision = commit_id(db, project, run.commit);
  db.run("update revision set tested = 1, started = min(started, ?), changed_by = ? where id = ?", run.started, run.id,
         revision);
  for (const auto& [is_tag, name] : {std::pair(false, run.branch), std::pair(true, run.tag)}) {
    if (name.empty()) continue;
    db.run(R"(insert into ref select id, ?, ?, project, min(?, precedes) from revision where id = ?
              on conflict do update set position = min(position, excluded.position))",
           is_tag, name, run.started, revision);
  }
  std::deque<Id> children =
      run.commit.empty() ? std::deque<Id>() : add_parents(db, project, revision, ancestry, run.id);
  children.push_front(revision);
  place_ancestors(db, std::move(children), run.id);
  return revision;
}

void recount_commit(Db& db, Id revision) {
  db.run(R"(delete from ref where revision = ?1 and not exists(
              select 1 from run where revision = ?1 and state != 'gone' and iif(is_tag, tag, branch) = name))",
         revision);
  db.run("update revision set tested = exists(select 1 from run where revision = ?1 and state != 'gone') where id = ?1",
         revision);
}

std::optional<Revision> find_revision(Db& db, Id project, std::string_view name) {
  return tested_revision(db, commit_named(db, project, name));
}

std::optional<Revision> find_revision_or_ancestor(Db& db, Id project, std::string_view name) {
  return nearest_tested(db, commit_named(db, project, name));
}

std::optional<Revision> revision_returned_to(Db& db, Id project, std::string_view name, Id head) {
  // On a branch, a commit that is new to the name has only waited longer in CI's queue.
  return tested_revision(db, db.row<Id>(R"(
      with head as (select min(started) as first, max(started) as last from run indexed by run_by_revision
                    where revision = ?3 and ?2 in (branch, tag)),
      later as (
        select r.* from head, run r where r.project = ?1 and r.branch = ?2 and r.started > head.last and exists(
          select 1 from run indexed by run_by_revision where revision = r.revision and branch = ?2 and started < head.first)
        union all
        select r.* from head, ref cross join run r indexed by run_by_revision on r.revision = ref.revision
        where ref.project = ?1 and is_tag = 1 and name = ?2 and r.tag = ?2 and r.started > head.last)
      select revision from head, later where not occasional and state != 'gone' and not exists(
        select 1 from run indexed by run_by_revision
        where revision = later.revision and ci_run = later.ci_run and ?2 in (branch, tag) and started <= head.last)
      order by started desc limit 1)",
                                        project, name, head));
}

std::optional<Revision> revision_before(Db& db, Id project, const Revision& revision, const std::string& main_branch) {
  static const std::string on_branch = select_revisions(R"(ref r cross join revision v on v.id = r.revision
      where r.project = ?1 and r.is_tag = 0 and r.name = ?2 and v.sha != '' and (v.position, v.id) < (?3, ?4)
      and r.position <= coalesce((select position from ref where revision = ?4 and is_tag = 0 and name = ?2), ?3)
      order by r.position desc, r.revision desc limit 1)");
  static const std::string on_no_branch = select_revisions(R"(revision v
      where v.project = ?1 and v.tested and v.sha != '' and (v.position, v.id) < (?2, ?3)
      and not exists(select 1 from ref where revision = v.id and not is_tag)
      order by v.position desc, v.id desc limit 1)");

  std::optional<Revision> earlier = nearest_tested(db, first_parent(db, revision.id));
  if (earlier && earlier->position < revision.position) return earlier;
  for (const std::string& branch : {revision.branch, main_branch}) {
    if (branch.empty()) continue;
    if (auto found = db.row<Revision>(on_branch, project, branch, revision.position, revision.id)) return found;
  }
  return db.row<Revision>(on_no_branch, project, revision.position, revision.id);
}

Page<Revision> list_revisions(Db& db, Id project, const std::string& branch, const Paging& paging) {
  Where where;
  std::string rest = "revision v where {} order by v.position desc, v.id desc limit ?";
  if (branch.empty()) {
    where.add("v.project = ? and v.tested", project);
    where.filter("(v.position, v.id) < (select position, id from revision where id = ?)", paging.cursor);
  } else {
    rest =
        "ref r cross join revision v on v.id = r.revision where {} order by r.position desc, r.revision desc limit ?";
    where.add("r.project = ? and r.is_tag = 0 and r.name = ?", project, branch);
    if (paging.cursor) {
      where.add(
          "(r.position, r.revision) < (select position, revision from ref where revision = ? and is_tag = 0 "
          "and name = ?)",
          *paging.cursor, branch);
    }
  }
  const std::string sql = select_revisions(fmt::format(fmt::runtime(rest), where.sql));
  return page_by_id(db.rows<Revision>(sql, where.arguments, paging.limit + 1), paging);
}

bool is_or_merges(Db& db, Id revision, Id other) {
  return revision == other ||
         db.row<Id>("select parent from parent where revision = ? and parent = ? and nth > 0", revision, other);
}

std::vector<std::string> branches_of(Db& db, Id revision) {
  return db.rows<std::string>("select name from ref where revision = ? and not is_tag", revision);
}

std::vector<std::string> recent_branches(Db& db, Id project) {
  return db.rows<std::string>(R"(select name from ref where not is_tag and revision in (
                                   select id from revision where project = ? and tested order by position desc limit 500)
                                 group by name order by max(position) desc limit 100)",
                              project);
}

std::string main_branch(Db& db, Id project) {
  static const std::string customary = fmt::format(
      "select name from ref where project = ? and is_tag = 0 and {} group by name order by max(position) desc",
      kIsCustomary);
  const auto names = db.rows<std::string>(customary, project);
  if (names.size() == 1) return names.front();
  static const std::string most_used = fmt::format(
      R"(select name from ref where not is_tag and revision in (
           select id from revision where project = ? and tested order by position desc limit 500)
         group by name order by {} desc, count(*) desc, min(position) limit 1)",
      kIsCustomary);
  return db.row<std::string>(most_used, project).value_or("");
}

std::optional<std::int64_t> oldest_change_after(Db& db, Id project, Id run) {
  return db
      .row<std::optional<std::int64_t>>(
          "select min(position) from revision indexed by revision_by_change where project = ? and changed_by > ?",
          project, run)
      .value();
}

}  // namespace opflake::store
