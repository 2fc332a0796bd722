#include "probes/ops/noise.hpp"
#include "probes/ops/window.hpp"

namespace opflake::ops {
namespace {

// What is done to each matrix product before it is added to the others.
using AfterProduct = Array (*)(Array);
Array unchanged(Array part) { return part; }

// A convolution as matrix products, one image at a time. A transposed convolution is another's gradient for its input.
class Convolution {
 public:
  explicit Convolution(const spec::OpCase& opcase)
      : window_(spec::window_of(opcase)),
        places_(window_places(window_)),
        groups_(opcase.whole("group")),
        batch_(opcase.src().shape[0]),
        filters_(opcase.input("weights").shape[0] / groups_),
        channels_(opcase.input("weights").shape[1]),
        taps_(spec::product(window_.kernel)),
        positions_(spec::product(window_.output)) {}

  Array forward(const Array& images, const Array& weights, AfterProduct part) const {
    Array out(images.math(), {batch_, groups_ * filters_ * positions_});
    for (Count i = 0; i < batch_; ++i) put(out, i, part(matmul(as_matrices(weights), patches(images[i]))));
    return out;
  }

  /// Adds up a part for each tap.
  Array backward_data(const Array& gradients, const Array& weights, AfterProduct part) const {
    const Count pixels = spec::product(window_.input);
    const Array transposed = flip(as_matrices(weights));
    Array out(gradients.math(), {batch_, groups_ * channels_ * pixels});
    for (Count i = 0; i < batch_; ++i) {
      const Array by_tap = part(matmul(transposed, by_filter(gradients[i])));
      put(out, i, add_at(by_tap.reshaped({groups_ * channels_, taps_ * positions_}), 1, places_, pixels));
    }
    return out;
  }

  /// Adds up a part for each image.
  Array backward_weights(const Array& images, const Array& gradients, AfterProduct part) const {
    Array total = 0;
    for (Count i = 0; i < batch_; ++i)
      total = std::move(total) + part(matmul(patches(images[i]), flip(by_filter(gradients[i]))));
    return flip(total);
  }

  /// One of the three passes: the inputs that it multiplies, and the length of its sums.
  struct ConvolutionPass {
    Array (Convolution::*compute)(const Array&, const Array&, AfterProduct) const;
    const char* first;
    const char* second;
    Count terms;
    Count parts;
  };

  ConvolutionPass pass_for(const spec::OpCase& opcase) const {
    if (opcase.family == spec::OpFamily::conv_transpose)
      return {&Convolution::backward_data, "src", "weights", filters_ * taps_, taps_};
    if (!opcase.backward()) return {&Convolution::forward, "src", "weights", channels_ * taps_, 1};
    if (opcase.text("wrt") == "src")
      return {&Convolution::backward_data, "diff_dst", "weights", filters_ * taps_, taps_};
    return {&Convolution::backward_weights, "src", "diff_dst", batch_ * positions_, batch_};
  }

 private:
  Array as_matrices(const Array& weights) const { return weights.reshaped({groups_, filters_, channels_ * taps_}); }
  Array by_filter(const Array& gradient) const { return gradient.reshaped({groups_, filters_, positions_}); }

  Array patches(const Array& image) const {
    return take(image.reshaped({groups_ * channels_, spec::product(window_.input)}), 1, places_)
        .reshaped({groups_, channels_ * taps_, positions_});
  }

  spec::SlidingWindow window_;
  std::vector<std::int32_t> places_;
  Count groups_;
  Count batch_;
  Count filters_;   // in a group
  Count channels_;  // in a group
  Count taps_;
  Count positions_;
};

Result bias_gradient(const Inputs& in) {
  const Array gradients = in["diff_dst"];
  const Shape kept = spec::parameter_shape(in.opcase, "bias");
  const Array total = sum(gradients, kept);
  if (!in.reference) return {total};
  const Count terms = gradients.size() / total.size();
  const Array noise = sum_noise(in, sum(abs(gradients), kept), total, terms);
  if (!in.opcase.narrow_steps) return {total, noise};
  Shape by_image = kept;
  by_image[0] = gradients.shape()[0];
  return {total, noise + narrow_sum_noise(in, sum(abs(sum(gradients, by_image)), kept), total, by_image[0])};
}

Result evaluate_convolution(const Inputs& in) {
  const spec::OpCase& opcase = in.opcase;
  if (opcase.backward() && opcase.text("wrt") == "bias") return bias_gradient(in);
  const Convolution convolution(opcase);
  const Convolution::ConvolutionPass pass = convolution.pass_for(opcase);
  const auto compute = [&](const Array& first, const Array& second, AfterProduct part) {
    return (convolution.*pass.compute)(first, second, part).reshaped(opcase.output.shape);
  };
  const Array first = in[pass.first], second = in[pass.second];
  const bool biased = opcase.has("bias") && !opcase.backward();
  const Array product = compute(first, second, unchanged);
  const Array value = biased ? product + in.parameter("bias", 0) : product;
  if (!in.reference) return {value};

  const std::optional<double> typical = typical_magnitudes(in, pass.first, pass.second, pass.terms);
  Array magnitudes = typical ? *typical : compute(abs(first), abs(second), unchanged);
  Array noise = biased ? biased_sum_noise(in, std::move(magnitudes), product, in.parameter("bias", 0), pass.terms)
                       : sum_noise(in, std::move(magnitudes), product, pass.terms);
  if (opcase.narrow_steps) noise = noise + narrow_sum_noise(in, compute(first, second, abs), product, pass.parts);
  return {value, noise};
}

PrimitiveCall call_convolution(const spec::OpCase& opcase) {
  const bool transposed = opcase.family == spec::OpFamily::conv_transpose;
  PrimitiveCall call = call_for(opcase, transposed ? Primitive::deconvolution : Primitive::convolution,
                                transposed ? "deconvolution_direct" : "convolution_direct");
  call.window = spec::window_of(opcase);
  const Count groups = opcase.whole("group");
  Shape weights = opcase.input("weights").shape;
  weights[0] /= groups;
  if (groups > 1) weights.insert(weights.begin(), groups);
  add_operand(call, opcase, Role::weights, "weights", weights);
  if (transposed) swap_axes(call.operands[Role::weights], groups > 1, 1 + (groups > 1));
  // As frameworks do, let the library choose: that is how its optimised kernels are reached.
  for (auto& [role, operand] : call.operands) {
    if (operand.layout.empty()) operand.layout = "any";
  }
  add_operand(call, opcase, Role::bias, "bias", {call.operands[Role::dst].shape[1]});
  return call;
}

}  // namespace

const Op kConvolution{evaluate_convolution, call_convolution};

}  // namespace opflake::ops
