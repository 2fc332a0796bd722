#pragma once

#include "server/rerun/rerun.hpp"

namespace opflake::rerun {

/// The whole suite as one CPU, with one backend.
struct PassResult {
  Setting setting;
  std::vector<std::size_t> order;                // the tests that it reached
  std::vector<std::optional<Outcome>> outcomes;  // by index in the listing
  std::map<std::size_t, Trial> failures;         // the same
  std::map<std::size_t, double> margins;         // the same, where worth keeping
  std::string problem;                           // what failed outside any test
  bool finished = false;
};

/// A test that passed everywhere, but may not tomorrow.
struct FragileTest {
  std::string test;
  double margin = 0;  // the greatest share of its bound that it used
  std::string place;  // where it did
  int seeds = 0;      // that it was tried on, if its inputs are unseeded
  int failing_seeds = 0;
  std::string reproducer;  // on a seed that fails
};

struct Sweep {
  RerunResults results;  // with findings for the tests that failed somewhere
  std::vector<std::string> tests;
  bool has_onednn = false;
  std::vector<PassResult> passes;
  std::vector<FragileTest> fragile;  // the worst first

  bool is_whole() const { return std::ranges::all_of(passes, &PassResult::finished); }
};

/// Runs the suite once as each CPU, and the experiments of a rerun on the tests that fail. If it is stopped, it returns
/// what it has. Throws InputError if the command has no tests.
Sweep sweep_suite(const RerunRequest& request, ProgressListener& listener);

}  // namespace opflake::rerun
