#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "server/system/files.hpp"
#include "server/system/process.hpp"
#include "storage/json/codec.hpp"

namespace opflake::test {

/// A path in the checkout, such as "deploy/examples/gelu.log".
std::filesystem::path source_path(const std::filesystem::path& relative);

std::string opflake_path();

/// Runs the built `opflake`.
Captured run_opflake(std::vector<std::string> arguments, std::map<std::string, std::string> environment = {});

/// The JSON that a command prints; throws if it does not exit with 0.
json::value opflake_json(std::vector<std::string> arguments);

}  // namespace opflake::test
