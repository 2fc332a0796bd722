#include "storage/sqlite/deliveries.hpp"

#include <fmt/format.h>

#include "storage/sqlite/db.hpp"

namespace opflake::store {
namespace {

std::string select_deliveries(std::string_view rest) {
  return fmt::format(R"(select id, (select name from project where id = d.project), provider,
                               key, sha, branch, tag, ci_run, job, attempt, url, finished,
                               workflow, occasional, base, parent, root,
                               received, state, tries, due, error, fetched, runs, notes, status, status_error
                        from delivery d {})",
                     rest);
}

// Deliveries of one commit and root pipeline share a status. Fetching may be what tells a delivery's.
void inherit_status(Db& db, Id id) {
  db.run(R"(update delivery as d set status = coalesce((
              select status from delivery
              where (project, sha, provider, root) = (d.project, d.sha, d.provider, d.root) and id != d.id
              order by status = '', id desc limit 1), '')
            where id = ?)",
         id);
}

}  // namespace

Id add_delivery(Db& db, Id project, std::string_view provider, const Event& event) {
  const Time now = Time::now();
  const Id id = db.insert(
      R"(insert into delivery(project, provider, key, sha, branch, tag, ci_run, job, attempt, url, finished,
                              workflow, occasional, base, parent, root, received, due, status)
         values(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ''))",
      project, provider, event, now, now);
  inherit_status(db, id);
  return id;
}

void save_delivery(Db& db, const Delivery& delivery) {
  const Event& event = delivery.event;
  const bool moves =
      db.row<bool>("select (sha, root) != (?, ?) from delivery where id = ?", event.commit, event.root, delivery.id)
          .value_or(false);
  db.run(R"(update delivery set (key, sha, branch, tag, ci_run, job, attempt, url, finished,
                                 workflow, occasional, base, parent, root,
                                 state, tries, due, error, fetched, runs, notes)
                              = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) where id = ?)",
         event, delivery.state, delivery.tries, delivery.due, delivery.error, delivery.fetched, delivery.runs,
         delivery.notes, delivery.id);
  if (moves) inherit_status(db, delivery.id);
}

void save_status(Db& db, const Delivery& delivery) {
  db.run(R"(update delivery set status = ?, status_error = ?
            where project = (select id from project where name = ?) and sha = ? and provider = ? and root = ?)",
         delivery.status, delivery.status_error, delivery.project, delivery.event.commit, delivery.provider,
         delivery.event.root);
}

std::string base_of_commit(Db& db, Id project, std::string_view commit) {
  return db
      .row<std::string>("select base from delivery where project = ? and sha = ? and base != '' order by id desc",
                        project, commit)
      .value_or("");
}

void remove_done_deliveries(Db& db, Time before) {
  db.run("delete from delivery where state in ('done', 'dismissed') and due < ?", before);
}

std::optional<Delivery> find_delivery(Db& db, Id id) { return db.row<Delivery>(select_deliveries("where id = ?"), id); }

std::optional<Delivery> find_delivery(Db& db, Id project, std::string_view provider, std::string_view key) {
  return db.row<Delivery>(select_deliveries("where project = ? and provider = ? and key = ?"), project, provider, key);
}

std::optional<Delivery> due_delivery(Db& db, Time now) {
  return db.row<Delivery>(select_deliveries("where state = 'waiting' and due <= ? order by due limit 1"), now);
}

Page<Delivery> list_deliveries(Db& db, Id project, const DeliveryFilter& filter, const Paging& paging) {
  Where where;
  where.add("project = ?", project);
  where.filter("+state = ?", filter.state);  // the plus keeps SQLite from choosing the index of all projects' states
  where.filter("sha = ?", filter.commit);
  where.filter("id < ?", paging.cursor);
  const std::string sql = select_deliveries(fmt::format("where {} order by id desc limit ?", where.sql));
  return page_by_id(db.rows<Delivery>(sql, where.arguments, paging.limit + 1), paging);
}

std::vector<Delivery> latest_deliveries(Db& db, Id project, std::string_view provider) {
  return db.rows<Delivery>(select_deliveries(R"(where id in (
      select max(id)
      from (select id, sha, root from delivery where project = ? and +provider = ? order by id desc limit 500)
      where sha != '' group by sha, root) order by id desc)"),
                           project, provider);
}

}  // namespace opflake::store
