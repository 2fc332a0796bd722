#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace opflake::ingest {

/// A line for a failed test's text, if a test passed whose name differs from it only by an ISA or a backend.
std::string note_on_sibling(std::string_view test, const std::function<bool(const std::string&)>& passed);

}  // namespace opflake::ingest
