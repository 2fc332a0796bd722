#include "probes/ops/op.hpp"

#include <xxhash.h>

#include "probes/spec/numbers.hpp"

namespace opflake::ops {
namespace {

// Some kernels store a narrow type twice on the way, as oneDNN's softmax does.
constexpr double kOutputRoundings = 2.1;

Finish finish_for(const spec::OpCase& opcase, bool exact) {
  const Dtype accumulator = accumulator_of(opcase), output = opcase.output.dtype;
  if (on_integers(opcase) && output == Dtype::s32) return {output, 0, 0, 0};
  const double unit = unit_roundoff(accumulator), stored = std::max(unit, unit_roundoff(output));
  // Kernels may flush the accumulator's subnormal numbers, and their neighbours, to zero.
  const double least =
      4 * spec::range_of(accumulator).least_normal + kOutputRoundings * stored * spec::range_of(output).least_normal;
  if (!exact) return {output, unit, kOutputRoundings * stored, least};
  return {output, unit, output == opcase.src().dtype ? 0 : unit_roundoff(output), is_integer(output) ? 0 : least};
}

// Whether each step along the first axis of the output needs only that step of the inputs that have the axis.
bool has_independent_rows(const spec::OpCase& opcase) {
  using enum spec::OpFamily;
  const Shape& shape = opcase.output.shape;
  const bool along_rows =
      (opcase.family == softmax || opcase.family == layer_norm) && opcase.axis(opcase.whole("axis")) > 0;
  return (along_rows || opcase.family == unary || opcase.family == binary || opcase.family == lrn) &&
         opcase.src().shape == shape && std::ranges::all_of(opcase.inputs, [&](const auto& input) {
           return input.second.shape == shape || input.second.shape.size() < shape.size();
         });
}

void compute_part(const spec::OpCase& opcase, const Level& level, const Stored& stored, double* reference,
                  double* envelope) {
  const Math& math = accumulator_of(opcase) == Dtype::f64 ? wide_math() : level.f64;
  const Result result = evaluate({opcase, math, stored, true});
  const Count count = spec::product(opcase.output.shape);
  result.value.store(Dtype::f64, reference, count);
  result.envelope.store(Dtype::f64, envelope, count);
  level.finish(finish_for(opcase, result.exact), reference, envelope, count);
}

}  // namespace

Array Inputs::operator[](std::string_view input) const {
  if (const auto found = replaced.find(input); found != replaced.end()) return found->second;
  const spec::Tensor& tensor = opcase.input(input);
  return {math, tensor.shape, tensor.dtype, stored.find(input)->second};
}

Array Inputs::parameter(std::string_view input, double absent) const {
  return opcase.has(input) ? (*this)[input].reshaped(spec::parameter_shape(opcase, input)) : absent;
}

std::vector<std::int32_t> Inputs::indices(std::string_view input) const {
  const spec::Tensor& tensor = opcase.input(input);
  std::vector<std::int32_t> places(spec::product(tensor.shape));
  spec::with_stored_type(tensor.dtype, [&]<class Element>(Element*) {
    std::copy_n(static_cast<const Element*>(stored.find(input)->second), places.size(), places.begin());
  });
  return places;
}

double Inputs::attribute(std::string_view name) const {
  return spec::round_to(accumulator_of(opcase), opcase.number(name));
}

const Op& op_of(const spec::OpCase& opcase) {
  using enum spec::OpFamily;
  static const std::map<spec::OpFamily, const Op*> kFamilies{{matmul, &kMatmul},
                                                             {conv, &kConvolution},
                                                             {conv_transpose, &kConvolution},
                                                             {pool, &kPool},
                                                             {softmax, &kSoftmax},
                                                             {layer_norm, &kNorm},
                                                             {batch_norm, &kNorm},
                                                             {group_norm, &kNorm},
                                                             {attention, &kAttention},
                                                             {cumsum, &kCumsum},
                                                             {distance, &kDistance},
                                                             {resize, &kResize},
                                                             {embedding_bag, &kEmbeddingBag},
                                                             {lrn, &kLrn},
                                                             {unary, &kUnary},
                                                             {binary, &kBinary},
                                                             {reduce, &kReduce},
                                                             {transpose, &kTranspose},
                                                             {quantize, &kQuantize},
                                                             {scatter_add, &kScatterAdd}};
  return *kFamilies.at(opcase.family);
}

Dtype accumulator_of(const spec::OpCase& opcase) {
  // PyTorch keeps the scales of integers in f64, and its kernels round them to f32.
  const auto is_wide = [](const auto& input) {
    return input.second.dtype == Dtype::f64 && !input.first.ends_with("_scale");
  };
  return std::ranges::any_of(opcase.inputs, is_wide) ? Dtype::f64 : Dtype::f32;
}

bool on_integers(const spec::OpCase& opcase) {
  return opcase.post_ops.empty() &&
         std::ranges::all_of(opcase.inputs, [](const auto& input) { return is_integer(input.second.dtype); });
}

void run_native(const spec::OpCase& opcase, const Level& level, const Stored& stored, int threads, void* output) {
  // f64 holds sums of integers exactly.
  const bool wide = accumulator_of(opcase) == Dtype::f64 || is_integer(opcase.src().dtype);
  const Result result = evaluate({opcase, wide ? level.f64 : level.f32, stored, false, threads});
  result.value.store(opcase.output.dtype, output, spec::product(opcase.output.shape));
}

void compute_reference(const spec::OpCase& opcase, const Level& level, const Stored& stored, double* reference,
                       double* envelope) {
  constexpr Count kPartElements = 1 << 13;
  const Shape& shape = opcase.src().shape;
  if (!has_independent_rows(opcase) || spec::product(shape) < 4 * kPartElements)
    return compute_part(opcase, level, stored, reference, envelope);
  // A few rows at a time, so that the temporary arrays stay in the cache.
  spec::OpCase part = opcase;
  const Count row = spec::product(shape, 1), step = std::max<Count>(1, kPartElements / row);
  for (Count first = 0; first < shape[0]; first += step) {
    Stored rows = stored;
    part.output.shape[0] = std::min(step, shape[0] - first);
    for (auto& [name, tensor] : part.inputs) {
      if (tensor.shape.size() != shape.size()) continue;
      tensor.shape = part.output.shape;
      rows[name] = static_cast<const std::byte*>(rows[name]) + first * row * spec::size_of(tensor.dtype);
    }
    compute_part(part, level, rows, reference + first * row, envelope + first * row);
  }
}

void fill_input(const spec::Tensor& tensor, std::string_view name, const Level& level, std::uint64_t seed,
                void* stored) {
  const Count count = spec::product(tensor.shape);
  if (tensor.fill == spec::Fill::data) return level.f64.store(tensor.dtype, tensor.numbers.data(), stored, count);
  const std::uint64_t key = XXH3_64bits_withSeed(name.data(), name.size(), seed);
  level.draw({tensor.dtype, tensor.fill == spec::Fill::normal, tensor.numbers[0], tensor.numbers[1], key}, stored,
             count);
}

}  // namespace opflake::ops
