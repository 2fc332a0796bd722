#pragma once

#include "probes/spec/case.hpp"

/// What the attributes say of an op's axes. Each function throws InputError where they disagree with the shapes.
namespace opflake::spec {

/// A window that slides over the spatial axes. For a transposed convolution it is the window of the convolution
/// that is transposed, so `input` is the op's output.
struct Window {
  Shape input;
  Shape output;
  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape pads_begin;
  Shape pads_end;
  Shape overhang;  // of the last window past the padding, under `ceil_mode`
};

Window window_of(const OpCase& opcase);

/// A matrix product's shapes, with vectors as matrices and all of one rank; `left` and `right` are as stored.
struct Product {
  Shape left;
  Shape right;
  Shape result;
  std::int64_t terms = 0;
};

Product product_of(const OpCase& opcase);

/// The shape of `src` with 1 for each axis that is reduced.
Shape reduced_shape(const OpCase& opcase);

/// For each axis of the output, the axis of `src`.
Shape permutation_of(const OpCase& opcase);

/// The shape under which a scale, a bias or a statistic broadcasts against `src`.
Shape parameter_shape(const OpCase& opcase, std::string_view input);

/// Sets the output's shape and the work, and refuses a case past the limits.
void infer_output(OpCase& opcase);

}  // namespace opflake::spec
