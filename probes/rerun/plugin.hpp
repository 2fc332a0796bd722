#pragma once

#include <string_view>

namespace opflake::rerun {

/// A zip file for PYTHONPATH. It holds the pytest plugin `opflake_pytest`, and in `startup/` a `sitecustomize` for
/// other Python commands.
std::string_view plugin_archive();

}  // namespace opflake::rerun
