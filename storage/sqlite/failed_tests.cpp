#include "storage/sqlite/failed_tests.hpp"

#include <fmt/format.h>

#include "storage/sqlite/db.hpp"

namespace opflake::store {

void set_failed_test(Db& db, Id project, const FailedTest& test) {
  db.run(R"(insert into failed_test(project, number, last_failure, class) values(?1, ?2, ?3, ?4)
            on conflict do update set (last_failure, class) = (?3, ?4) where (last_failure, class) is not (?3, ?4))",
         project, test);
}

void remove_failed_test(Db& db, Id project, TestNumber test) {
  db.run("delete from failed_test where project = ? and number = ?", project, test);
}

void visit_failed_tests(Db& db, Id project, const std::function<bool(const FailedTest&)>& visit,
                        const FailedTestFilter& filter) {
  Where where;
  where.add("project = ?", project);
  where.filter("class = ?", filter.class_);
  where.filter("number in (select value from json_each(?))", filter.tests);
  // The plus keeps SQLite from walking the whole index for its order.
  Cursor cursor = db.query(fmt::format("select number, last_failure, class from failed_test "
                                       "where {} order by {}last_failure desc",
                                       where.sql, filter.tests ? "+" : ""),
                           where.arguments);
  while (const auto test = cursor.next<FailedTest>()) {
    if (!visit(*test)) break;
  }
}

}  // namespace opflake::store
