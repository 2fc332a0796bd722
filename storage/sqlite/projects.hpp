#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/model/access.hpp"
#include "storage/model/page.hpp"

/// Projects, who may use them, and what they did.
namespace opflake::store {

class Db;

struct Project {
  Id id = 0;
  std::string name;
  Id settled_run = 0;
  int rules = 0;
  std::int64_t edits = 0;
};

std::optional<Project> find_project(Db& db, std::string_view name);
Id add_project(Db& db, std::string_view name, int rules);
std::vector<Project> all_projects(Db& db);
void mark_settled(Db& db, const Project& project);

/// Says that the project changed other than by a new run.
void note_edit(Db& db, Id project);

Token add_token(Db& db, std::optional<Id> project, std::string_view name, Scope scope, std::string_view hash);
std::optional<Token> find_live_token(Db& db, std::string_view hash);
Page<Token> list_tokens(Db& db, std::optional<Id> project, const Paging& paging);
/// Nothing if the project has no such token in force.
std::optional<Token> revoke_token(Db& db, std::optional<Id> project, Id id);

void audit(Db& db, std::optional<Id> project, std::string_view actor, std::string_view action, std::string_view detail);
Page<AuditEntry> list_audit(Db& db, std::optional<Id> project, const Paging& paging);

}  // namespace opflake::store
