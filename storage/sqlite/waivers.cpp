#include "storage/sqlite/waivers.hpp"

#include <fmt/format.h>

#include "storage/sqlite/db.hpp"

namespace opflake::store {
namespace {

constexpr std::string_view kRetirementColumns = "id, job, workflow, variant, cap, onednn, except_on, reason, created";

}  // namespace

Id add_retirement(Db& db, Id project, const Retirement& retirement) {
  return db.insert(fmt::format("insert into retirement(project, {}) values(?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?)",
                               kRetirementColumns),
                   project, retirement);
}

std::optional<Retirement> remove_retirement(Db& db, Id project, Id id) {
  return db.row<Retirement>(
      fmt::format("delete from retirement where project = ? and id = ? returning {}", kRetirementColumns), project, id);
}

std::vector<Retirement> all_retirements(Db& db, Id project) {
  return db.rows<Retirement>(
      fmt::format("select {} from retirement where project = ? order by id desc", kRetirementColumns), project);
}

void add_acceptance(Db& db, Id project, const Acceptance& acceptance) {
  db.run("insert into acceptance values(?, ?, ?, ?, ?, ?, ?, ?, ?)", project, acceptance);
}

std::vector<Acceptance> all_acceptances(Db& db, Id project) {
  return db.rows<Acceptance>(
      "select revision, workflow, job, variant, cap, onednn, before, after from acceptance where project = ?", project);
}

}  // namespace opflake::store
