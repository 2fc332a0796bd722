#pragma once

#include "probes/ops/math/loops.hpp"

namespace opflake::ops::judging {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline void finish(const Finish& finish, double* reference, double* envelope, Count count) {
  const auto [dtype, unit, relative, least] = finish;
  const auto [lowest, highest, least_normal] = spec::range_of(dtype);
  // An envelope that is not finite would excuse anything.
  const auto allowance = [=, unit = unit, relative = relative, least = least](Count i) {
    const double own = unit * envelope[i];
    return (own < kInfinity ? own : 0) + relative * std::abs(reference[i]) + least;
  };
  if (is_integer(dtype)) {
    const auto stored = [low = lowest, high = highest](double x) {
      return std::nearbyint(std::min(high, std::max(low, x)));
    };
#pragma omp simd
    for (Count i = 0; i < count; ++i) {
      const double exact = reference[i], allowed = std::abs(exact) < kInfinity ? allowance(i) : 0;
      reference[i] = stored(exact);
      envelope[i] = std::max(stored(exact + allowed) - stored(exact), stored(exact) - stored(exact - allowed));
    }
    return;
  }
  const double overflow = highest * (1 + unit_roundoff(dtype) / 2);
#pragma omp simd
  for (Count i = 0; i < count; ++i) {
    const double exact = reference[i];
    envelope[i] = std::abs(exact) <= overflow ? allowance(i) : 0;
    reference[i] = std::abs(exact) > overflow ? exact * kInfinity : exact;
  }
}

// Whether an element is further than `error` from what is expected, or than `allowed` at its position.
template <class Stored, class Allowed>
bool any_further(const Stored* values, const double* expected, Count count, double error, Allowed allowed) {
  // Counted in doubles and compared without std::min: GCC 12 leaves the plainer form scalar, at twice the time.
  double further = 0;
#pragma omp simd reduction(+ : further)
  for (Count i = 0; i < count; ++i) {
    const double own = allowed(i), limit = own < error ? own : error;
    further += std::abs(static_cast<double>(values[i]) - expected[i]) <= limit ? 0.0 : 1.0;
  }
  return further != 0;
}

// Whether any element could raise what has been reached. Nearly no block does, so this is all that most cost.
// An infinite ratio cannot be raised. With a bound of 0 it allows NaN, which leaves `error` as the limit.
template <class Stored>
bool may_raise(const Stored* values, Count count, const Bound& bound, Count start, const Excess& reached) {
  const double* expected = bound.expected + start;
  if (bound.envelope) {
    const double factor = reached.ratio * bound.envelopes, *envelope = bound.envelope + start;
    return any_further(values, expected, count, reached.error, [=](Count i) { return factor * envelope[i]; });
  }
  const double atol = reached.ratio * bound.atol, rtol = reached.ratio * bound.rtol;
  return any_further(values, expected, count, reached.error,
                     [=](Count i) { return atol + rtol * std::abs(expected[i]); });
}

inline void raise(double value, const Bound& bound, Count at, Excess& reached) {
  const double expected = bound.expected[at];
  const double limit = bound.envelope ? bound.envelopes * bound.envelope[at]
                                      : bound.atol + (std::isfinite(expected) ? bound.rtol * std::abs(expected) : 0);
  const bool same = value == expected || (std::isnan(value) && std::isnan(expected));
  const double distance = same ? 0 : std::isnan(value - expected) ? kInfinity : std::abs(value - expected);
  if (distance > reached.error || at == 0) {
    reached.error = distance;
    reached.bound = limit;
  }
  if (distance > reached.ratio * limit) reached.ratio = distance / limit;
}

inline void compare(Dtype dtype, const void* output, Count count, const Bound* bounds, Excess* excess,
                    int bound_count) {
  constexpr Count kBlock = 128;
  spec::with_stored_type(dtype, [=]<class Stored>(Stored*) {
    const auto* values = static_cast<const Stored*>(output);
    for (Count start = 0; start < count; start += kBlock) {
      const Count size = std::min(kBlock, count - start);
      for (int which = 0; which < bound_count; ++which) {
        if (start > 0 && !may_raise(values + start, size, bounds[which], start, excess[which])) continue;
        for (Count i = start; i < start + size; ++i)
          raise(static_cast<double>(values[i]), bounds[which], i, excess[which]);
      }
    }
  });
}

}  // namespace opflake::ops::judging
