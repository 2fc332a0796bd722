#pragma once

#include <cstddef>
#include <map>
#include <string>

namespace opflake {

/// For passing tests, by name: the greatest share of its bound that one of the test's comparisons used.
using Margins = std::map<std::string, double>;

/// A test that uses less is too far from failing to be worth a row, so most passes still cost none.
constexpr double kLeastKeptMargin = 0.1;
constexpr std::size_t kMostMarginsOfARun = 10'000;

}  // namespace opflake
