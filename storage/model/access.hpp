#pragma once

#include <optional>
#include <string>

#include "storage/model/run.hpp"

namespace opflake {

/// Each of the first three includes those before it. A worker's token opens only what workers fetch.
enum class Scope { read, upload, admin, worker };
constexpr auto names_of(Scope) { return name_list("read", "upload", "admin", "worker"); }

struct Token {
  Id id = 0;
  std::optional<std::string> project;  // none: all projects
  std::string name;
  Scope scope = Scope::read;
  Time created;
  std::optional<Time> revoked;
};

struct AuditEntry {
  Id id = 0;
  Time time;
  std::string actor;
  std::string action;
  std::string detail;
};

}  // namespace opflake
