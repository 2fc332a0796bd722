#include "storage/sqlite/deletion.hpp"

#include <fmt/format.h>

#include "storage/sqlite/commits.hpp"
#include "storage/sqlite/db.hpp"
#include "storage/sqlite/projects.hpp"
#include "storage/sqlite/pruning.hpp"

namespace opflake::store {
namespace {

// From the schema, so that a new table cannot be forgotten.
std::vector<std::string> tables_with_column(Db& db, std::string_view column) {
  return db.rows<std::string>(R"(select t.name from sqlite_schema t, pragma_table_info(t.name) c
                                 where t.type = 'table' and c.name = ?)",
                              column);
}

}  // namespace

void delete_run(Db& db, Id project, Id run) {
  db.run("delete from quarantine where finding in (select id from failure where run = ?)", run);
  db.run("delete from failed_test where project = ? and last_failure in (select id from failure where run = ?)",
         project, run);
  for (const std::string& table : tables_with_column(db, "run"))
    db.run(fmt::format("delete from {} where run = ?", table), run);
  const Id revision = db.row<Id>(R"(update run set state = 'gone', upload_key = randomblob(17), branch = '', tag = '',
                                    ci_run = '', url = '', rejected = '[]', failed_cases = 0, roster = null,
                                    repeated_rosters = '[]', skipped_roster = null where id = ? returning revision)",
                                 run)
                          .value();
  recount_commit(db, revision);
  drop_unused(db);
  note_edit(db, project);
}

void delete_project(Db& db, Id project) {
  db.script("pragma defer_foreign_keys = on");
  for (const char* owner : {"run", "revision"}) {
    for (const std::string& table : tables_with_column(db, owner))
      db.run(fmt::format("delete from {0} where {1} in (select id from {1} where project = ?)", table, owner), project);
  }
  for (const std::string& table : tables_with_column(db, "project"))
    db.run(fmt::format("delete from {} where project = ?", table), project);
  // No project's name has a space.
  db.run("update project set deleted = 1, name = 'deleted ' || id where id = ?", project);
  drop_unused(db);
}

}  // namespace opflake::store
