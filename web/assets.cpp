#include "web/assets.hpp"

namespace opflake::web {

std::span<const Asset> assets() { return {}; }

}  // namespace opflake::web
