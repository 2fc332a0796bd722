#include "probes/spec/fusion.hpp"

#include "probes/ops/noise.hpp"

// Scales, zero points and post-ops around any op.
namespace opflake::ops {
namespace {

Array constant_of(const Inputs& in, const std::string& tensor, const std::string& input, double absent) {
  if (!in.opcase.has(input)) return absent;
  return in[input].reshaped(spec::channels_of(in.opcase, tensor, input).parameter);
}

// Applies a scale or a zero point to a tensor's values, or to their noise.
Array with_constant(const Inputs& in, const std::string& tensor, const std::string& input, Binary function, Array x) {
  if (!in.opcase.has(input)) return x;
  const Shape shape = x.shape();
  x = x.reshaped(spec::channels_of(in.opcase, tensor, input).tensor);
  return apply(function, std::move(x), constant_of(in, tensor, input, 0)).reshaped(shape);
}

Array real_values(const Inputs& in, const std::string& tensor) {
  Array steps = with_constant(in, tensor, tensor + "_zero_point", Binary::sub, in[tensor]);
  return with_constant(in, tensor, tensor + "_scale", Binary::mul, std::move(steps));
}

// What one unit of an integer accumulator is worth, in each element of the output.
Array accumulator_step(const Inputs& in) {
  Array weights = constant_of(in, "weights", "weights_scale", 1);
  if (weights.size() > 1) {
    Shape channels(in.opcase.output.shape.size(), 1);
    const std::size_t axis = in.opcase.family == spec::OpFamily::matmul ? channels.size() - 1 : 1;
    channels[axis] = weights.size();
    weights = weights.reshaped(channels);
  }
  return constant_of(in, "src", "src_scale", 1) * weights;
}

// How far an op's output moves when one of its inputs is off by its noise, either way. It holds at a kink too.
Array carried_noise(Inputs in, const std::string& input, const Array& noise, const Array& value) {
  const double unit = unit_roundoff(accumulator_of(in.opcase));
  const Array centre = in[input];
  in.reference = false;
  Array furthest = 0;
  for (const double side : {-unit, unit}) {
    in.replaced[input] = centre + side * noise;
    furthest = max(std::move(furthest), abs(op_of(in.opcase).evaluate(in).value.reshaped(value.shape()) - value));
  }
  return std::move(furthest) / unit;
}

Result on_real_values(const Inputs& stored) {
  const spec::OpCase& opcase = stored.opcase;
  Inputs in = stored;
  for (const std::string tensor : {"src", "weights", "other"}) {
    if (opcase.quantised(tensor)) in.replaced[tensor] = real_values(stored, tensor);
  }
  const bool weighted = spec::has_weights(opcase.family);
  if (weighted && opcase.has("bias") && is_integer(opcase.input("bias").dtype)) {
    const Array bias = opcase.family == spec::OpFamily::matmul ? in["bias"] : in.parameter("bias", 0);
    in.replaced["bias"] = bias * accumulator_step(stored);
  }
  Result result = op_of(opcase).evaluate(in);
  const Shape& shape = opcase.output.shape;
  result = {result.value.reshaped(shape), result.envelope.reshaped(shape)};
  // The noise of a sum of products already covers that of its terms.
  if (!in.reference || weighted) return result;
  for (const auto& [tensor, real] : in.replaced) {
    // A kernel may scale the zero point by itself, and subtract afterwards.
    const Array unshifted = with_constant(stored, tensor, tensor + "_scale", Binary::mul, stored[tensor]);
    result.envelope = result.envelope + carried_noise(in, tensor, 2 * (abs(real) + abs(unshifted)), result.value);
  }
  return result;
}

Result after_post_op(const Inputs& whole, const spec::PostOp& post_op, const Result& before) {
  const spec::OpCase stage = spec::post_op_case(whole.opcase, post_op, accumulator_of(whole.opcase));
  Inputs in{stage, whole.math, whole.stored, whole.reference, whole.threads, {{"src", before.value}}};
  if (!post_op.operand.empty()) in.replaced["other"] = whole[post_op.operand];
  Array operand_noise = 0;
  if (post_op.op == "sum") {
    const double scale = in.attribute("scale"), zero = stage.number("zero_point");
    if (in.reference) operand_noise = 2 * std::abs(scale) * (abs(in["other"]) + std::abs(zero));
    in.replaced["other"] = (in["other"] - zero) * scale;
  }
  Result own = op_of(stage).evaluate(in);
  if (!in.reference) return own;
  // A framework that does not fuse the two stores what lies between them.
  const Array noise = before.envelope + 2 * abs(before.value) + storage_noise(whole, before.value);
  return {own.value, own.envelope + operand_noise + carried_noise(in, "src", noise, own.value)};
}

// Kernels that work in fixed point round the bias and the product to whole units of the accumulator first. That moves
// an output only where it is this close to halfway between two steps.
Array fixed_point_noise(const Inputs& in, const Array& scale) {
  constexpr double kLeastSteps = 1.0 / 256, kMostSteps = 0.25, kAccumulatorUnits = 1.5;
  Array steps = kLeastSteps;
  if (spec::has_weights(in.opcase.family))
    steps = steps + min(kAccumulatorUnits * abs(accumulator_step(in) / scale), kMostSteps);
  return steps / unit_roundoff(accumulator_of(in.opcase));
}

Result in_output_steps(const Inputs& in, Result real) {
  const Array steps = with_constant(in, "dst", "dst_scale", Binary::div, std::move(real.value));
  const Array value = with_constant(in, "dst", "dst_zero_point", Binary::add, steps);
  if (!in.reference) return {value};
  Array noise = real.envelope;
  if (in.opcase.has("dst_scale")) {
    const Array scale = constant_of(in, "dst", "dst_scale", 1);
    noise = noise / abs(scale) + 4 * abs(steps);
    if (is_integer(in.opcase.output.dtype)) noise = noise + fixed_point_noise(in, scale);
  }
  return {value, noise + abs(value)};
}

}  // namespace

Result evaluate(const Inputs& in) {
  if (!spec::is_fused(in.opcase)) return op_of(in.opcase).evaluate(in);
  Result result = on_real_values(in);
  for (const spec::PostOp& post_op : in.opcase.post_ops) result = after_post_op(in, post_op, result);
  return in_output_steps(in, std::move(result));
}

}  // namespace opflake::ops
