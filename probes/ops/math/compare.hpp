#pragma once

#include <Eigen/Core>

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

constexpr Count kBlock = 512;
using Block = Eigen::Array<double, Eigen::Dynamic, 1, Eigen::ColMajor, kBlock>;
using Doubles = Eigen::Map<const Eigen::ArrayXd>;

inline void measure_distance(const Block& values, const double* expected, Block& distance) {
  distance = (values - Doubles(expected, values.size())).abs();
  if (std::isfinite(distance.sum())) return;
  for (Count i = 0; i < values.size(); ++i) {
    const bool same = values[i] == expected[i] || (std::isnan(values[i]) && std::isnan(expected[i]));
    distance[i] = same ? 0 : std::isnan(distance[i]) ? kInfinity : distance[i];
  }
}

inline void compare(Dtype dtype, const void* output, Count count, const Bound* bounds, Excess* excess,
                    int bound_count) {
  Block values, distance, limit;
  for (Count start = 0; start < count; start += kBlock) {
    const Count size = std::min(kBlock, count - start);
    values.resize(size);
    loops::load<double>(dtype, static_cast<const std::byte*>(output) + start * spec::size_of(dtype), values.data(),
                        size);
    double greatest = 0;
    for (int which = 0; which < bound_count; ++which) {
      const Bound& bound = bounds[which];
      Excess& reached = excess[which];
      if (which == 0 || bound.expected != bounds[which - 1].expected) {
        measure_distance(values, bound.expected + start, distance);
        greatest = distance.maxCoeff();
      }
      if (greatest == 0 && start > 0) continue;
      if (bound.envelope) {
        limit = bound.envelopes * Doubles(bound.envelope + start, size);
      } else {
        limit = bound.atol + bound.rtol * Doubles(bound.expected + start, size).abs();
      }
      if (greatest > reached.error || reached.error == 0) {
        reached.error = greatest;
        reached.bound = limit[std::find(distance.data(), distance.data() + size, greatest) - distance.data()];
      }
      if (greatest == kInfinity) reached.ratio = kInfinity;
      // Nothing is divided in a block that cannot raise the ratio, which is nearly every block. 0 / 0 is skipped.
      if ((distance - reached.ratio * limit).maxCoeff<Eigen::PropagateNaN>() <= 0 || reached.ratio == kInfinity)
        continue;
      for (Count i = 0; i < size; ++i) {
        if (distance[i] > reached.ratio * limit[i]) reached.ratio = distance[i] / limit[i];
      }
    }
  }
}

}  // namespace opflake::ops::judging
