#include "storage/sqlite/failure_search.hpp"

#include <fmt/format.h>

#include <ranges>

#include "storage/sqlite/db.hpp"
#include "storage/sqlite/failures.hpp"

namespace opflake::store {
namespace {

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

Where conditions_of(Id project, const FailureFilter& filter) {
  Where where;
  where.add("project = ?", project);
  where.filter(among("run", filter.runs), filter.runs);
  where.filter(among("number", filter.tests), filter.tests);
  where.filter("class = ?", filter.class_);
  where.filter("instr(lower(test), lower(?))", filter.part_of_name);
  where.filter("severity = ?", filter.severity);
  where.filter("isa = ?", filter.isa);

  where.filter("signature = ?", filter.signature);

  if (!filter.branch.empty())
    where.add("run in (select id from run where project = ? and branch = ?)", project, filter.branch);
  if (!filter.job.empty()) {
    where.add("run in (select id from run where setup in (select id from setup where project = ? and job = ?))",
              project, filter.job);
  }
  return where;
}

// Rows of one key are in the order of their ids, in the same direction.
std::vector<FailureFacts> failures_after(Db& db, Id project, const FailureFilter& filter, std::optional<Id> cursor,
                                         std::int64_t limit) {
  const std::string_view index = best_index(filter);
  const std::string_view key = filter.order == FailureOrder::test    ? "test"
                               : filter.order == FailureOrder::error ? "coalesce(over_bound, -1)"
                                                                     : "";
  const bool rising = filter.order == FailureOrder::test || filter.order == FailureOrder::oldest;
  const char* beyond = rising ? ">" : "<";
  Where where = conditions_of(project, filter);
  if (key.empty()) {
    where.filter(fmt::format("id {} ?", beyond), cursor);
  } else {
    // The second says it all, but only the first lets SQLite seek in an index on an expression.
    where.filter(fmt::format("{0} {1}= (select {0} from failure where id = ?)", key, beyond), cursor);
    where.filter(fmt::format("({0}, id) {1} (select {0}, id from failure where id = ?)", key, beyond), cursor);
  }
  // Ids rise with runs, so naming the run changes no order, and lets that index give the rows without a sort.
  const std::string_view first = !key.empty() ? key : index == "failure_by_run" ? "run" : "project";
  const std::string rest = fmt::format("indexed by {0} where {1} order by {2} {3}, id {3} limit ?", index, where.sql,
                                       first, rising ? "asc" : "desc");
  return db.rows<FailureFacts>(select_failures(rest), where.arguments, limit);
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
  return page_by_id(filter.order == FailureOrder::severity ? worst_first(db, project, filter, paging.cursor, limit)
                                                           : failures_after(db, project, filter, paging.cursor, limit),
                    paging);
}

}  // namespace opflake::store
