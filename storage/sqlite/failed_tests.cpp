#include "storage/sqlite/failed_tests.hpp"

#include <fmt/format.h>

#include "storage/sqlite/db.hpp"

namespace opflake::store {

void set_failed_test(Db& db, Id project, const FailedTest& test) {
  db.run(R"(insert into failed_test values(?1, ?2, ?3, ?4, ?5)
            on conflict do update set (last_failure, class, is_new) = (?3, ?4, ?5)
            where (last_failure, class, is_new) is not (?3, ?4, ?5))",
         project, test);
}

void remove_failed_test(Db& db, Id project, TestNumber test) {
  db.run("delete from failed_test where project = ? and number = ?", project, test);
}

std::vector<TestNumber> newly_failing(Db& db, Id project, const std::vector<TestNumber>& tests) {
  return db.rows<TestNumber>(
      "select number from failed_test where project = ? and is_new and number in (select value from json_each(?))",
      project, tests);
}

void visit_failed_tests(Db& db, Id project, const std::function<bool(const FailedTest&)>& visit,
                        const FailedTestFilter& filter) {
  Where where;
  where.add("project = ?", project);
  where.filter("class = ?", filter.class_);
  where.filter("number in (select value from json_each(?))", filter.tests);
  // The plus keeps SQLite from walking the whole index for its order.
  Cursor cursor = db.query(fmt::format("select number, last_failure, class, is_new from failed_test "
                                       "where {} order by {}last_failure desc",
                                       where.sql, filter.tests ? "+" : ""),
                           where.arguments);
  while (const auto test = cursor.next<FailedTest>()) {
    if (!visit(*test)) break;
  }
}

}  // namespace opflake::store
