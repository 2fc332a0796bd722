#include "probes/rerun/plugin.hpp"

#include "storage/model/embedded.hpp"

namespace opflake::rerun {

OPFLAKE_EMBEDDED(plugin_zip)

std::string_view plugin_archive() { return plugin_zip(); }

}  // namespace opflake::rerun
