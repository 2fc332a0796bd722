#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "storage/model/report.hpp"

namespace opflake::ingest {

/// The sibling of a failed test, among those that passed.
std::optional<Sibling> find_sibling(std::string_view test, const std::function<bool(const std::string&)>& passed);

}  // namespace opflake::ingest
