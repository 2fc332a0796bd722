#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "server/analysis/history/history.hpp"

namespace opflake::analysis::history {

/// The share of projects in which chance may pass for a cause, over all of a project's tests.
constexpr double kFalseAlarms = 0.05;

struct Tally {
  int failures = 0;
  int passes = 0;

  int total() const { return failures + passes; }
  Tally& operator+=(Tally other) { return *this = *this + other; }
  Tally operator+(Tally other) const { return {failures + other.failures, passes + other.passes}; }
  Tally operator-(Tally other) const { return {failures - other.failures, passes - other.passes}; }
  bool fails_more_than(Tally other) const { return 1.0 * failures * other.total() > 1.0 * other.failures * total(); }
};

/// Two groups under the same conditions.
struct Contrast {
  Tally inside;
  Tally outside;
};

/// The log-likelihood of the outcomes at the one failure rate that fits them best.
double best_fit(Tally tally);

/// The chance of so many failures inside, were the groups alike in each stratum: Fisher's exact test, stratified.
double exact_test(std::span<const Contrast> strata);

/// With Wilson's interval.
FailureRate failure_rate(Tally tally);

/// A drift in positive figures, given in order of time, that is both clear and large.
std::optional<Trend> find_trend(std::vector<double> figures);

}  // namespace opflake::analysis::history
