#pragma once

#include <string_view>

#include "server/app/app.hpp"

/// Both are written to the audit log, and throw NotFound.
namespace opflake::app {

/// Returns the run as it was.
Run delete_run(App& app, std::string_view project, Id id, std::string_view actor);

/// Throws InputError for a project that the configuration names, since the next start would make it again.
void delete_project(App& app, std::string_view project, std::string_view actor);

}  // namespace opflake::app
