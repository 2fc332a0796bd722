#include "storage/sqlite/quarantines.hpp"

#include <fmt/format.h>

#include "storage/sqlite/db.hpp"

namespace opflake::store {
namespace {

std::string select_quarantines(std::string_view rest) {
  return fmt::format(R"(select id, (select test from failure where id = q.finding), finding, owner, reason, isa,
                               created, expires, lifted from quarantine q {})",
                     rest);
}

}  // namespace

Id add_quarantine(Db& db, Id project, const Quarantine& quarantine) {
  return db.insert(
      "insert into quarantine(project, finding, owner, reason, isa, created, expires) values(?, ?, ?, ?, ?, ?, ?)",
      project, quarantine.finding, quarantine.owner, quarantine.reason, quarantine.isa, quarantine.created,
      quarantine.expires);
}

std::optional<Quarantine> lift_quarantine(Db& db, Id project, Id id) {
  if (!db.run("update quarantine set lifted = ? where id = ? and project = ? and lifted is null", Time::now(), id,
              project)) {
    return std::nullopt;
  }
  return db.row<Quarantine>(select_quarantines("where id = ?"), id);
}

Page<Quarantine> list_quarantines(Db& db, Id project, std::optional<Time> in_force_at, const Paging& paging) {
  Where where;
  where.add("project = ?", project);
  where.filter("lifted is null and expires > ?", in_force_at);
  where.filter("id < ?", paging.cursor);
  const std::string sql = select_quarantines(fmt::format("where {} order by id desc limit ?", where.sql));
  return page_by_id(db.rows<Quarantine>(sql, where.arguments, paging.limit + 1), paging);
}

}  // namespace opflake::store
