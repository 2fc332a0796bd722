#include "probes/ops/noise.hpp"

namespace opflake::ops {
namespace {

// A group norm's channels are seen as [groups, channels in a group].
Shape by_groups(const spec::OpCase& opcase, const Shape& shape) {
  if (opcase.family != spec::OpFamily::group_norm) return shape;
  const Count groups = spec::groups_of(opcase);
  return {shape[0], groups, shape[1] / groups, spec::product(shape, 2)};
}

Array grouped(const Inputs& in, std::string_view input) {
  return in[input].reshaped(by_groups(in.opcase, in.opcase.input(input).shape));
}

Array grouped_parameter(const Inputs& in, std::string_view input, double absent) {
  if (!in.opcase.has(input)) return absent;
  return in[input].reshaped(by_groups(in.opcase, spec::parameter_shape(in.opcase, input)));
}

// The norms differ in the axes that their statistics are taken over.
Shape statistics_shape(const spec::OpCase& opcase) {
  Shape shape = by_groups(opcase, opcase.src().shape);
  const std::size_t first = opcase.family == spec::OpFamily::layer_norm ? opcase.axis(opcase.whole("axis")) : 2;
  std::fill(shape.begin() + first, shape.end(), 1);
  if (opcase.family == spec::OpFamily::batch_norm) shape[0] = 1;
  return shape;
}

bool is_centred(const spec::OpCase& opcase) { return opcase.forward_op != "rms_norm"; }

// Frameworks compute an instance norm with the batch norm's kernels.
bool uses_saved_statistics(const spec::OpCase& opcase) {
  return opcase.family == spec::OpFamily::batch_norm || opcase.forward_op == "instance_norm";
}

bool has_statistics(const spec::OpCase& opcase) { return opcase.has("mean") && !opcase.whole("training_mode"); }

struct Normalised {
  Array value;
  Array inverse_deviation;
  Array relative_noise = 0;  // of both
  Array noise = 0;
};

Normalised normalise(const Inputs& in, const Shape& kept, Count terms) {
  constexpr double kOwnRoundings = 8;
  const bool given = has_statistics(in.opcase);
  Array x = grouped(in, "src");
  const Array centre = given ? grouped_parameter(in, "mean", 0) : where(is_centred(in.opcase), mean(x, kept));
  Array centred = std::move(x) - centre;
  Array squares = given ? 0 : centred * centred;
  const Array total = given ? 0 : sum(squares, kept),
              variance = given ? grouped_parameter(in, "var", 1) : total / terms;
  const Array inverse = 1 / sqrt(variance + in.attribute("epsilon"));
  Normalised out{std::move(centred) * inverse, inverse};
  if (!in.reference) return out;

  // A kernel may fold the mean into the shift, which costs a few units of it.
  Array centre_noise = 4 * abs(centre);
  out.relative_noise = kOwnRoundings;
  if (!given) {
    // Statistics that are saved for a backward pass may be saved in the narrow type, and a batch norm may use them.
    const bool backward = in.opcase.backward();
    if (is_centred(in.opcase)) centre_noise = centre_noise + sum_noise(in, abs(centre) + sqrt(variance), centre, terms);
    if (backward || uses_saved_statistics(in.opcase)) centre_noise = centre_noise + storage_noise(in, centre);
    // The variance is taken about the rounded mean. Taken in one pass instead, it may cancel badly, and is not excused.
    const Array offset = centre_noise * inverse;
    out.relative_noise = kOwnRoundings + positive_sum_noise(in, squares, total) / 2 +
                         offset * offset * unit_roundoff(accumulator_of(in.opcase));
    // In a forward pass this could hide an unbiased variance, so it is not taken for granted there.
    if (backward || in.opcase.narrow_steps)
      out.relative_noise = out.relative_noise + storage_noise(in, inverse) / inverse;
  }
  squares = 0;
  out.noise = abs(out.value) * out.relative_noise + centre_noise * inverse;
  return out;
}

Result parameter_gradient(const Inputs& in, const Normalised& normal) {
  const std::string& wrt = in.opcase.text("wrt");
  const Shape kept = by_groups(in.opcase, spec::parameter_shape(in.opcase, wrt));
  const Array dy = grouped(in, "diff_dst"), terms = wrt == "scale" ? dy * normal.value : dy, total = sum(terms, kept);
  if (!in.reference) return {total};
  const Count count = terms.size() / total.size();
  const Array magnitudes = sum(abs(terms), kept);
  Array noise = sum_noise(in, magnitudes, total, count);
  if (wrt == "scale") noise = std::move(noise) + sum(abs(dy) * normal.noise, kept);
  if (in.opcase.forward_op == "instance_norm") {
    // Each image's share is stored before they are added up.
    noise = std::move(noise) + storage_noise(in, sum(abs(sum(terms, statistics_shape(in.opcase))), kept));
  }
  if (in.opcase.narrow_steps) noise = std::move(noise) + narrow_sum_noise(in, magnitudes, total, count);
  return {total, noise};
}

Result input_gradient(const Inputs& in, const Normalised& normal, const Shape& kept, Count terms) {
  const Array g = grouped(in, "diff_dst") * grouped_parameter(in, "scale", 1);
  const auto& [unit, inverse, relative_noise, noise] = normal;
  if (has_statistics(in.opcase)) return {g * inverse, in.reference ? abs(g * inverse) * relative_noise : 0};
  const Array level = where(is_centred(in.opcase), mean(g, kept)), slope = mean(g * unit, kept),
              dx = (g - level - unit * slope) * inverse;
  if (!in.reference) return {dx};
  const Array level_noise = sum_noise(in, mean(abs(g), kept), level, terms);
  const Array slope_noise = sum_noise(in, mean(abs(g * unit), kept), slope, terms) + mean(abs(g) * noise, kept);
  return {dx, (4 * abs(g) + level_noise + noise * abs(slope) + abs(unit) * slope_noise) * inverse +
                  abs(dx) * relative_noise};
}

Result evaluate_norm(const Inputs& in) {
  const spec::OpCase& opcase = in.opcase;
  const Shape kept = statistics_shape(opcase);
  const Count terms = spec::product(opcase.src().shape) / spec::product(kept);
  Normalised normal = normalise(in, kept, terms);
  if (opcase.backward())
    return opcase.text("wrt") == "src" ? input_gradient(in, normal, kept, terms) : parameter_gradient(in, normal);

  Result out{std::move(normal.value), std::move(normal.noise)};
  if (opcase.has("scale")) {
    out.value = std::move(out.value) * grouped_parameter(in, "scale", 1);
    if (in.reference) out.envelope = std::move(out.envelope) * abs(grouped_parameter(in, "scale", 1));
  }
  if (!opcase.has("bias")) return out;
  const Array bias = grouped_parameter(in, "bias", 0);
  out.value = std::move(out.value) + bias;
  if (!in.reference) return out;
  Array bias_noise = 2 * abs(bias);
  // A saved deviation's rounding is relative to the scaled value, which the bias may cancel. The output's own second
  // rounding covers the rest of it.
  if (uses_saved_statistics(opcase) && !has_statistics(opcase)) bias_noise = bias_noise + storage_noise(in, bias);
  return {out.value, std::move(out.envelope) + bias_noise};
}

PrimitiveCall call_norm(const spec::OpCase& opcase) {
  const bool layer = opcase.family == spec::OpFamily::layer_norm;
  const bool by_group = opcase.family == spec::OpFamily::group_norm;
  PrimitiveCall call = call_for(opcase,
                                layer      ? Primitive::layer_norm
                                : by_group ? Primitive::group_norm
                                           : Primitive::batch_norm,
                                is_centred(opcase) ? "" : "rms");
  if (by_group) call.axis = spec::groups_of(opcase);
  call.alpha = opcase.number("epsilon");
  const Shape& shape = opcase.src().shape;
  const Count groups = spec::product(statistics_shape(opcase)), size = layer ? spec::product(shape) / groups : shape[1];
  // It normalises the last axis of two to five.
  if (layer && (size != shape.back() || shape.size() < 2 || shape.size() > 5)) {
    for (auto& [role, operand] : call.operands) reshape(operand, {groups, size});
  }
  // Its group norm takes two axes, and then writes past the output.
  if (by_group && (shape.size() < 3 || shape.size() > 5)) {
    for (auto& [role, operand] : call.operands) reshape(operand, {shape[0], shape[1], spec::product(shape, 2)});
  }
  for (const auto& [role, input] :
       {std::pair{Role::scale, "scale"}, {Role::shift, "bias"}, {Role::mean, "mean"}, {Role::variance, "var"}}) {
    if (!opcase.has(input) || (role >= Role::mean && !has_statistics(opcase))) continue;
    const Shape given = spec::parameter_shape(opcase, input);
    if (spec::product(given) != size || (layer && spec::product(given, opcase.axis(opcase.whole("axis"))) != size)) {
      throw Unsupported("it does not broadcast a scale or a bias");
    }
    add_operand(call, opcase, role, input, {size});
  }
  return call;
}

}  // namespace

const Op kNorm{evaluate_norm, call_norm};

}  // namespace opflake::ops
