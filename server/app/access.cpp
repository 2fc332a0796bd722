#include "server/app/access.hpp"

#include <fmt/format.h>
#include <openssl/rand.h>

#include <array>

#include "server/app/snapshot.hpp"
#include "server/assess/assess.hpp"
#include "server/system/digest.hpp"
#include "server/system/files.hpp"
#include "storage/model/errors.hpp"

namespace opflake::app {
namespace {

constexpr std::string_view kAdminTokenFile = "admin.token";

// With 192 random bits, a fast hash is enough to store it by.
std::string new_secret() {
  std::array<unsigned char, 24> bits{};
  if (::RAND_bytes(bits.data(), bits.size()) != 1) throw std::runtime_error("the system gave no random bytes");
  return fmt::format("opf_{:02x}", fmt::join(bits, ""));
}

std::optional<Id> realm_of(store::Db& db, std::string_view project) {
  return project.empty() ? std::nullopt : std::optional(require_project(db, project).id);
}

}  // namespace

std::optional<Token> authenticate(App& app, std::string_view secret) {
  return store::find_live_token(*app.store().read(), sha256(secret));
}

std::string actor_of(const Token& token) { return fmt::format("{} (token {})", token.name, token.id); }

IssuedToken issue_token(App& app, std::string_view project, std::string_view name, Scope scope,
                        std::string_view actor) {
  if (name.empty() || name.size() > 200) throw InputError("a token needs a name of at most 200 bytes");
  if (scope == Scope::worker && !project.empty())
    throw InputError("a worker serves all projects: ask /api/v1/tokens for its token");
  IssuedToken issued{.secret = new_secret()};
  app.store().write([&](store::Db& db) {
    const std::optional<Id> realm = realm_of(db, project);
    issued.token = store::add_token(db, realm, name, scope, sha256(issued.secret));
    store::audit(db, realm, actor, "token.issue",
                 fmt::format("{} with scope {}", actor_of(issued.token), name_of(scope)));
  });
  return issued;
}

Token revoke_token(App& app, std::string_view project, Id id, std::string_view actor) {
  std::optional<Token> revoked;
  app.store().write([&](store::Db& db) {
    const std::optional<Id> realm = realm_of(db, project);
    revoked = store::revoke_token(db, realm, id);
    if (!revoked) throw NotFound(fmt::format("there is no token {} to revoke", id));
    store::audit(db, realm, actor, "token.revoke", actor_of(*revoked));
  });
  return *revoked;
}

Page<Token> list_tokens(App& app, std::string_view project, const Paging& paging) {
  const auto db = app.store().read();
  return store::list_tokens(*db, realm_of(*db, project), paging);
}

Page<AuditEntry> list_audit(App& app, std::string_view project, const Paging& paging) {
  const auto db = app.store().read();
  return store::list_audit(*db, realm_of(*db, project), paging);
}

std::optional<std::string> ensure_admin_token(App& app) {
  const std::filesystem::path file = std::filesystem::path(app.config().data) / kAdminTokenFile;
  if (std::filesystem::exists(file)) {
    const std::string held = read_file(file);
    if (authenticate(app, held.substr(0, held.find_first_of("\r\n")))) return std::nullopt;
  }
  // Removing the file is how an operator replaces a lost or leaked token, so the old one must stop working.
  for (const Token& old : list_tokens(app, "", {.limit = INT32_MAX}).items) {
    if (old.name == kAdminTokenFile && !old.revoked) revoke_token(app, "", old.id, "the daemon");
  }
  std::string secret = issue_token(app, "", kAdminTokenFile, Scope::admin, "the daemon").secret;
  write_file(file, secret + "\n");
  return secret;
}

std::vector<std::string> project_names(App& app) {
  std::vector<std::string> names;
  for (store::Project& project : store::all_projects(*app.store().read())) names.push_back(std::move(project.name));
  return names;
}

bool create_project(App& app, std::string_view name, std::string_view actor) {
  check_project_name(name);
  bool created = false;
  app.store().write([&](store::Db& db) {
    created = !store::find_project(db, name);
    if (created) store::audit(db, store::add_project(db, name, kRulesVersion), actor, "project.create", name);
  });
  return created;
}

}  // namespace opflake::app
