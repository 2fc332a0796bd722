#pragma once

#include "server/app/app.hpp"
#include "storage/model/margins.hpp"

namespace opflake::app {

/// Returns how many it kept: those of the project's tests that are large enough.
std::size_t keep_margins(App& app, std::string_view project, Id run, const Margins& margins);

}  // namespace opflake::app
