#include "storage/sqlite/failure_search.hpp"

#include <fmt/format.h>

#include <ranges>

#include "storage/model/levels.hpp"
#include "storage/sqlite/db.hpp"
#include "storage/sqlite/failures.hpp"

namespace opflake::store {
namespace {

/// Some of the failures that a filter matches, all of which one index leads to.
struct Matches {
  std::string_view index;
  Where where;  // on `failure f`
};

// SQLite has no statistics here, and would as soon walk a million rows by project as fifty by run.
std::string_view best_index(const FailureFilter& filter) {
  if (filter.tests && (!filter.runs || filter.tests->size() <= filter.runs->size())) return "failure_by_test";
  if (filter.runs) return "failure_by_run";
  if (filter.signature) return "failure_by_signature";
  if (filter.order == FailureOrder::test) return "failure_by_name";
  if (filter.order == FailureOrder::error) return "failure_by_error";
  if (filter.class_) return "failure_by_class";
  if (!filter.branch.empty() || !filter.job.empty()) return "failure_by_run";
  if (filter.severity) return "failure_by_severity";
  return filter.isa ? "failure_by_isa" : "failure_by_project";
}

// One value gets an equality, with which the index gives the rows in order.
std::string among(std::string_view column, const auto& values) {
  const bool one = values && values->size() == 1;
  return fmt::format("{} {}", column, one ? "= json_extract(?, '$[0]')" : "in (select value from json_each(?))");
}

std::vector<Matches> matches_of(Id project, const FailureFilter& filter) {
  Where where;
  where.add("f.project = ?", project);
  where.filter(among("number", filter.tests), filter.tests);
  where.filter("class = ?", filter.class_);
  where.filter("instr(lower(test), lower(?))", filter.part_of_name);
  where.filter("severity = ?", filter.severity);
  where.filter("isa is ?", filter.ran_at);
  where.filter("signature = ? and own_class != 'stable'", filter.signature);
  if (!filter.isa) return {{best_index(filter), where}};
  std::vector<Matches> parts{{best_index(filter), where}, {"failure_with_levels", where}};
  parts[0].where.filter("isa = ?", filter.isa);
  parts[1].where.add("fails_at != 0 and fails_at & ? and isa is not ?", bit_of(*filter.isa), filter.isa);
  return parts;
}

// On `run r`.
Where runs_matching(Id project, const FailureFilter& filter) {
  Where where;
  where.add("r.project = ?", project);
  where.filter(among("r.id", filter.runs), filter.runs);
  where.filter("r.branch = ?", filter.branch);
  if (!filter.job.empty())
    where.add("r.setup in (select id from setup where project = ? and job = ?)", project, filter.job);
  return where;
}

Where with_runs(Where where, Id project, const FailureFilter& filter) {
  if (filter.runs) where.filter(among("run", filter.runs), filter.runs);
  if (filter.branch.empty() && filter.job.empty()) return where;
  const Where runs = runs_matching(project, filter);
  where.add(fmt::format("run in (select id from run r where {})", runs.sql), runs.arguments);
  return where;
}

/// An order of `failure f`. Rows of one key are in the order of their ids, in the same direction.
struct Ordering {
  std::string_view key;
  bool rising = false;

  explicit Ordering(FailureOrder order) : rising(order == FailureOrder::test || order == FailureOrder::oldest) {
    key = order == FailureOrder::test    ? "test"
          : order == FailureOrder::error ? "iif(own_class = 'stable', -2, coalesce(over_bound, -1))"
                                         : kStarted;
  }

  static constexpr std::string_view kStarted = "(select started from run where id = f.run)";

  std::string_view direction() const { return rising ? "asc" : "desc"; }

  /// `own_key` stands for the key in the rows that are searched.
  void go_past(std::optional<Id> cursor, std::string_view own_key, Where& where) const {
    const char* beyond = rising ? ">" : "<";
    // The second says it all, but only the first lets SQLite seek in an index on an expression.
    where.filter(fmt::format("{} {}= (select {} from failure f where id = ?)", own_key, beyond, key), cursor);
    where.filter(fmt::format("({}, f.id) {} (select {}, id from failure f where id = ?)", own_key, beyond, key),
                 cursor);
  }
};

std::vector<Id> ids_by_key(Db& db, const Matches& matches, const Ordering& ordering, const Paging& paging) {
  Where where = matches.where;
  ordering.go_past(paging.cursor, ordering.key, where);
  return db.rows<Id>(fmt::format("select id from failure f indexed by {0} where {1} order by {2} {3}, id {3} limit ?",
                                 matches.index, where.sql, ordering.key, ordering.direction()),
                     where.arguments, paging.limit);
}

// No index of failures has the time, so the runs are walked in order. A run's failures have consecutive ids, which rise
// with the run's own, and so are one stretch of any index.
std::vector<Id> ids_by_run(Db& db, const Matches& matches, Where runs, bool on_branch, const Ordering& ordering,
                           const Paging& paging) {
  runs.add(matches.where.sql, matches.where.arguments);
  ordering.go_past(paging.cursor, "r.started", runs);
  return db.rows<Id>(
      fmt::format(R"(select f.id from run r indexed by {0} cross join failure f indexed by {1}
                                    where {2} and f.run = r.id
                                      and f.id between (select min(id) from failure where run = r.id)
                                                   and (select max(id) from failure where run = r.id)
                                    order by r.started {3}, r.id {3}, f.id {3} limit ?)",
                  on_branch ? "run_by_branch" : "run_by_start", matches.index, runs.sql, ordering.direction()),
      runs.arguments, paging.limit);
}

std::vector<FailureFacts> failures_after(Db& db, Id project, const FailureFilter& filter, std::optional<Id> cursor,
                                         std::int64_t limit) {
  const Ordering ordering(filter.order);
  const Paging paging{limit, cursor};
  std::vector<Id> ids;
  for (const Matches& matches : matches_of(project, filter)) {
    // The failures of a few tests are few enough to sort.
    const bool walks_runs = ordering.key == Ordering::kStarted && matches.index != "failure_by_test";
    std::ranges::copy(
        walks_runs ? ids_by_run(db, matches, runs_matching(project, filter), !filter.branch.empty(), ordering, paging)
                   : ids_by_key(db, {matches.index, with_runs(matches.where, project, filter)}, ordering, paging),
        std::back_inserter(ids));
  }
  return db.rows<FailureFacts>(
      select_failures(fmt::format("where id in (select value from json_each(?)) order by {0} {1}, id {1} limit ?",
                                  ordering.key, ordering.direction())),
      ids, limit);
}

std::int64_t count_failures(Db& db, Id project, FailureFilter filter) {
  filter.order = FailureOrder::newest;
  std::int64_t count = 0;
  for (const Matches& matches : matches_of(project, filter)) {
    const Where where = with_runs(matches.where, project, filter);
    const std::string sql =
        fmt::format("select count(*) from failure f indexed by {} where {}", matches.index, where.sql);
    count += db.row<std::int64_t>(sql, where.arguments).value();
  }
  return count;
}

std::vector<FailureFacts> worst_first(Db& db, Id project, FailureFilter filter, std::optional<Id> cursor,
                                      std::int64_t limit) {
  const std::optional<Severity> only = filter.severity;
  const Severity reached =
      db.row<Severity>("select severity from failure where id = ?", cursor).value_or(Severity::wrong_result);
  constexpr auto kSeverities = all_of<Severity>();
  std::vector<FailureFacts> rows;
  for (const Severity severity : kSeverities | std::views::reverse) {
    if (only.value_or(severity) != severity || severity > reached) continue;
    filter.severity = severity;
    std::ranges::move(
        failures_after(db, project, filter, severity == reached ? cursor : std::nullopt, limit - std::ssize(rows)),
        std::back_inserter(rows));
  }
  return rows;
}

}  // namespace

Page<FailureFacts> search_failures(Db& db, Id project, const FailureFilter& filter, const Paging& paging) {
  const std::int64_t limit = paging.limit + 1;
  Page<FailureFacts> page =
      page_by_id(filter.order == FailureOrder::severity ? worst_first(db, project, filter, paging.cursor, limit)
                                                        : failures_after(db, project, filter, paging.cursor, limit),
                 paging);
  if (paging.counts) page.total = count_failures(db, project, filter);
  return page;
}

}  // namespace opflake::store
