#pragma once

#include "probes/ops/op.hpp"

/// The parts that envelopes are made of, in units of the accumulator's roundoff.
namespace opflake::ops {

/// Of a sum, in any order, given the sum of its terms' magnitudes.
Array sum_noise(const Inputs& in, Array magnitudes, const Array& total, Array terms);

/// Of a sum with a bias: a kernel may start from the bias, or add it to a total that it has already stored.
Array biased_sum_noise(const Inputs& in, Array magnitudes, const Array& total, const Array& bias, Count terms);

/// Of a sum of terms that are never negative, relative to its total.
Array positive_sum_noise(const Inputs& in, const Array& terms, const Array& total);

/// Of a value that a kernel keeps in the type of `src` between two passes.
Array storage_noise(const Inputs& in, const Array& value);

}  // namespace opflake::ops
