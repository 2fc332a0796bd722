#include "probes/ops/noise.hpp"
#include "probes/ops/window.hpp"

namespace opflake::ops {
namespace {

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

  Array forward(const Array& images, const Array& weights) const {
    Array out(images.math(), {batch_, groups_ * filters_ * positions_});
    for (Count i = 0; i < batch_; ++i) put(out, i, matmul(as_matrices(weights), patches(images[i])));
    return out;
  }

  Array backward_data(const Array& gradients, const Array& weights) const {
    const Count pixels = spec::product(window_.input);
    const Array transposed = flip(as_matrices(weights));
    Array out(gradients.math(), {batch_, groups_ * channels_ * pixels});
    for (Count i = 0; i < batch_; ++i) {
      const Array spread = matmul(transposed, gradients[i].reshaped({groups_, filters_, positions_}));
      put(out, i, add_at(spread.reshaped({groups_ * channels_, taps_ * positions_}), 1, places_, pixels));
    }
    return out;
  }

  Array backward_weights(const Array& images, const Array& gradients) const {
    Array total = 0;
    for (Count i = 0; i < batch_; ++i) {
      total =
          std::move(total) + matmul(patches(images[i]), flip(gradients[i].reshaped({groups_, filters_, positions_})));
    }
    return flip(total);
  }

  Count forward_terms() const { return channels_ * taps_; }
  Count backward_data_terms() const { return filters_ * taps_; }
  Count backward_weights_terms() const { return batch_ * positions_; }

 private:
  Array as_matrices(const Array& weights) const { return weights.reshaped({groups_, filters_, channels_ * taps_}); }

  Array patches(const Array& image) const {
    return take(image.reshaped({groups_ * channels_, spec::product(window_.input)}), 1, places_)
        .reshaped({groups_, channels_ * taps_, positions_});
  }

  spec::Window window_;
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
  return {total, sum_noise(in, sum(abs(gradients), kept), total, terms)};
}

Result evaluate_convolution(const Inputs& in) {
  const spec::OpCase& opcase = in.opcase;
  const std::string wrt = opcase.backward() ? opcase.text("wrt") : "";
  if (wrt == "bias") return bias_gradient(in);
  const Convolution convolution(opcase);
  const bool to_input = wrt == "src" || opcase.family == spec::Family::conv_transpose;
  const auto pass = wrt == "weights" ? &Convolution::backward_weights
                    : to_input       ? &Convolution::backward_data
                                     : &Convolution::forward;
  const Count terms = wrt == "weights" ? convolution.backward_weights_terms()
                      : to_input       ? convolution.backward_data_terms()
                                       : convolution.forward_terms();
  const char* first_name = wrt == "src" ? "diff_dst" : "src";
  const char* second_name = wrt == "weights" ? "diff_dst" : "weights";
  Array first = in[first_name], second = in[second_name];
  const bool biased = opcase.has("bias") && !opcase.backward();
  const Array product = (convolution.*pass)(first, second).reshaped(opcase.output.shape);
  const Array value = biased ? product + in.parameter("bias", 0) : product;
  if (!in.reference) return {value};

  const std::optional<double> typical = typical_magnitudes(in, first_name, second_name, terms);
  Array magnitudes =
      typical ? *typical
              : (convolution.*pass)(abs(std::move(first)), abs(std::move(second))).reshaped(opcase.output.shape);
  if (!biased) return {value, sum_noise(in, std::move(magnitudes), product, terms)};
  return {value, biased_sum_noise(in, std::move(magnitudes), product, in.parameter("bias", 0), terms)};
}

Call call_convolution(const spec::OpCase& opcase) {
  const bool transposed = opcase.family == spec::Family::conv_transpose;
  Call call = call_for(opcase, transposed ? Primitive::deconvolution : Primitive::convolution,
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
