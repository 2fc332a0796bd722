#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/app/app.hpp"
#include "storage/model/access.hpp"
#include "storage/model/page.hpp"

/// Tokens and projects. An empty project name means all projects.
namespace opflake::app {

struct IssuedToken {
  Token token;
  std::string secret;  // not stored, and never shown again
};

std::optional<Token> authenticate(App& app, std::string_view secret);

/// How the audit log names a token's holder.
std::string actor_of(const Token& token);

IssuedToken issue_token(App& app, std::string_view project, std::string_view name, Scope scope, std::string_view actor);
Token revoke_token(App& app, std::string_view project, Id id, std::string_view actor);
Page<Token> list_tokens(App& app, std::string_view project, const Paging& paging);
Page<AuditEntry> list_audit(App& app, std::string_view project, const Paging& paging);

/// Makes sure that the data folder's admin.token holds a token in force. Returns it if it had to be made.
std::optional<std::string> ensure_admin_token(App& app);

std::vector<std::string> project_names(App& app);

/// False if it was there already.
bool create_project(App& app, std::string_view name, std::string_view actor);

}  // namespace opflake::app
