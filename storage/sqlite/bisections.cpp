#include "storage/sqlite/bisections.hpp"

#include "storage/sqlite/db.hpp"

namespace opflake::store {
namespace {

std::string select_bisections(std::string_view rest) {
  return "select id, number, test, good, bad, step_job, setbacks, due, conclusion from bisection where project = ? "
         "and " +
         std::string(rest);
}

}  // namespace

void add_bisection(Db& db, Id project, const Bisection& bisection, int most_open) {
  db.run(R"(insert into bisection(project, number, test, good, bad) select ?1, ?2, ?3, ?4, ?5
            where (select count(*) from bisection where project = ?1 and conclusion is null) < ?6
            and not exists(select 1 from bisection where project = ?1 and number = ?2 and good = ?4 and bad = ?5))",
         project, bisection.number, bisection.test, bisection.good, bisection.bad, most_open);
}

void update_bisection(Db& db, const Bisection& bisection) {
  db.run("update bisection set step_job = ?, setbacks = ?, due = ?, conclusion = ? where id = ?", bisection.step_job,
         bisection.setbacks, bisection.due, bisection.conclusion, bisection.id);
}

std::optional<Bisection> oldest_open_bisection(Db& db, Id project) {
  return db.row<Bisection>(select_bisections("conclusion is null order by id limit 1"), project);
}

std::vector<Bisection> bisections_of_test(Db& db, Id project, TestNumber test) {
  return db.rows<Bisection>(select_bisections("number = ? order by id desc"), project, test);
}

std::vector<Bisection> earlier_bisections_like(Db& db, Id project, const Bisection& bisection) {
  return db.rows<Bisection>(select_bisections("bad = ? and id < ? and conclusion is not null order by id desc"),
                            project, bisection.bad, bisection.id);
}

}  // namespace opflake::store
