#pragma once

#include "probes/spec/case.hpp"

/// What the attributes say of an op's axes. Each function throws InputError where they disagree with the shapes.
namespace opflake::spec {

/// A window that slides over the spatial axes. For a transposed convolution it is the window of the convolution
/// that is transposed, so `input` is the op's output.
struct SlidingWindow {
  Shape input;
  Shape output;
  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape pads_begin;
  Shape pads_end;
  Shape overhang;  // of the last window past the padding, under `ceil_mode`
};

SlidingWindow window_of(const OpCase& opcase);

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

/// Of a group norm; an instance norm has one for each channel.
inline std::int64_t groups_of(const OpCase& opcase) {
  return opcase.forward_op == "instance_norm" ? opcase.src().shape[opcase.axis(1)] : opcase.whole("num_groups");
}

/// Attention's sizes, with every axis before the heads as one.
struct Heads {
  std::int64_t batch = 1;
  std::int64_t query_heads = 1;
  std::int64_t key_heads = 1;
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  std::int64_t key_size = 0;
  std::int64_t value_size = 0;
  bool packed = false;  // the heads lie side by side along the last axis
  Shape scores;         // what a mask broadcasts against
};

Heads heads_of(const OpCase& opcase);

/// For each axis of a resize, its new size and the factor that places the samples.
struct Stretch {
  std::int64_t size = 0;
  std::optional<double> factor;  // none: the ratio of the sizes

  bool changes(std::int64_t before) const { return size != before || factor.value_or(1) != 1; }
};

std::vector<Stretch> stretches_of(const OpCase& opcase);

/// Where each of an embedding's bags starts among the indices, and then where the last one ends.
Shape bag_bounds(const OpCase& opcase);

/// The shape under which a scale, a bias or a statistic broadcasts against `src`.
Shape parameter_shape(const OpCase& opcase, std::string_view input);

/// Sets the output's shape and the work, and refuses a case past the limits.
void infer_output(OpCase& opcase);

}  // namespace opflake::spec
