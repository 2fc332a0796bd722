#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/model/cell.hpp"

namespace opflake {

/// An op case and the matrix to run it over. Empty lists mean everything that the host has.
struct ReplayRequest {
  std::string opcase;
  std::vector<Isa> isas;
  std::vector<Backend> backends;
  std::vector<int> threads;
  std::optional<int> trials;  // given: run the matrix alone, with no further experiments
};

/// What replaying an op case measured.
struct Replay {
  std::vector<Cell> cells;
  std::vector<Experiment> experiments;
  double scale = 0;     // greatest magnitude in the reference output
  double envelope = 0;  // greatest absolute error that rounding can cause
};

}  // namespace opflake
