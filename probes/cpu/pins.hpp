#pragma once

#include <span>
#include <string>
#include <vector>

/// A pin is an environment variable that holds a library to one code path, whatever the CPU reports.
namespace opflake::cpu {

/// Those among the words that are pins, as NAME=VALUE. Of a variable that holds several settings, just that setting.
std::vector<std::string> pins_among(std::span<const std::string> words);

std::vector<std::string> pins_in_environment();

/// Takes them out of this process's environment, and returns them. Call before starting threads.
std::vector<std::string> drop_pins();

}  // namespace opflake::cpu
