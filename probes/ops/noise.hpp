#pragma once

#include "probes/ops/op.hpp"

/// The parts that envelopes are made of, in units of the accumulator's roundoff.
namespace opflake::ops {

/// Relative, of a polynomial exp in an element and in a sum, and of a division.
constexpr double kExponentialNoise = 24;

/// Absolute, of a logarithm. oneDNN's, from a table and a short polynomial, reaches about 85.
constexpr double kLogarithmNoise = 128;

/// Of a sum, in any order, given the sum of its terms' magnitudes.
Array sum_noise(const Inputs& in, Array magnitudes, const Array& total, Array terms);

/// The summed magnitudes of a long sum of products of two generated inputs. They are nearly the same in every
/// element, which spares computing the op a second time. Nothing for a short sum, or for the user's own values.
std::optional<double> typical_magnitudes(const Inputs& in, std::string_view first, std::string_view second,
                                         Count terms);

/// Of a sum with a bias: a kernel may start from the bias, or add it to a total that it has already stored.
Array biased_sum_noise(const Inputs& in, Array magnitudes, const Array& total, const Array& bias, Count terms);

/// Of a sum of terms that are never negative, relative to its total.
Array positive_sum_noise(const Inputs& in, const Array& terms, const Array& total);

/// Of rounding a value once to the type of `src`, as a kernel does that keeps it between two passes.
Array storage_noise(const Inputs& in, const Array& value);

/// Of adding up parts in the type of `src`, for a case with `narrow_steps`. So many parts that the sum must lose most
/// of its digits get nothing.
Array narrow_sum_noise(const Inputs& in, Array magnitudes, const Array& total, Count parts);

}  // namespace opflake::ops
