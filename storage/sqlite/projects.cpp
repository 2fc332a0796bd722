#include "storage/sqlite/projects.hpp"

#include "storage/sqlite/db.hpp"

namespace opflake::store {
namespace {

std::string select_tokens(const char* rest) {
  return std::string(R"(select t.id, p.name, t.name, t.scope, t.created, t.revoked
                        from token t left join project p on p.id = t.project )") +
         rest;
}

Token token_by_id(Db& db, Id id) { return db.row<Token>(select_tokens("where t.id = ?"), id).value(); }

}  // namespace

std::optional<Project> find_project(Db& db, std::string_view name) {
  return db.row<Project>("select id, name, settled_run, rules, edits from project where name = ? and not deleted",
                         name);
}

Id add_project(Db& db, std::string_view name, int rules) {
  return db.insert("insert into project(name, rules) values(?, ?)", name, rules);
}

std::vector<Project> all_projects(Db& db) {
  return db.rows<Project>("select id, name, settled_run, rules, edits from project where not deleted order by name");
}

void mark_settled(Db& db, const Project& project) {
  db.run("update project set settled_run = ?, rules = ? where id = ?", project.settled_run, project.rules, project.id);
}

void note_edit(Db& db, Id project) { db.run("update project set edits = edits + 1 where id = ?", project); }

Token add_token(Db& db, std::optional<Id> project, std::string_view name, Scope scope, std::string_view hash) {
  return token_by_id(db, db.insert("insert into token(project, name, scope, hash, created) values(?, ?, ?, ?, ?)",
                                   project, name, scope, Bytes{hash}, Time::now()));
}

std::optional<Token> find_live_token(Db& db, std::string_view hash) {
  return db.row<Token>(select_tokens("where t.hash = ? and t.revoked is null"), Bytes{hash});
}

Page<Token> list_tokens(Db& db, std::optional<Id> project, const Paging& paging) {
  return page_by_id(db.rows<Token>(select_tokens("where t.project is ? and t.id < ? order by t.id desc limit ?"),
                                   project, paging.cursor.value_or(INT64_MAX), paging.limit + 1),
                    paging);
}

std::optional<Token> revoke_token(Db& db, std::optional<Id> project, Id id) {
  if (!db.run("update token set revoked = ? where id = ? and project is ? and revoked is null", Time::now(), id,
              project)) {
    return std::nullopt;
  }
  return token_by_id(db, id);
}

void audit(Db& db, std::optional<Id> project, std::string_view actor, std::string_view action,
           std::string_view detail) {
  db.run("insert into audit(project, time, actor, action, detail) values(?, ?, ?, ?, ?)", project, Time::now(), actor,
         action, detail);
}

Page<AuditEntry> list_audit(Db& db, std::optional<Id> project, const Paging& paging) {
  return page_by_id(db.rows<AuditEntry>(R"(select id, time, actor, action, detail from audit
                                           where project is ? and id < ? order by id desc limit ?)",
                                        project, paging.cursor.value_or(INT64_MAX), paging.limit + 1),
                    paging);
}

}  // namespace opflake::store
