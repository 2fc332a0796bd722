#include "probes/spec/op_table.hpp"

#include <algorithm>
#include <array>

#include "probes/spec/words.hpp"

namespace opflake::spec {
namespace {

using enum Family;

constexpr std::string_view kReduceAttrs = "axes keepdims=1 noop_with_empty_axes=0";

constexpr auto kOps = std::to_array<OpRow>({
    {"matmul", matmul, "transA=0 transB=0 alpha=1 beta=1", "src weights bias?",
     "gemm mm bmm addmm dot batch_matmul matmul_integer linear:transB=1 inner_product:transB=1"},
    {"conv", conv, "auto_pad=NOTSET dilations group=1 kernel_shape pads strides", "src weights bias?",
     "convolution conv_integer"},
    {"conv_transpose", conv_transpose,
     "auto_pad=NOTSET dilations group=1 kernel_shape output_padding output_shape pads strides", "src weights bias?",
     "deconv deconvolution transposed_conv"},
    {"max_pool", pool, "auto_pad=NOTSET ceil_mode=0 dilations kernel_shape pads storage_order=0 strides global=0",
     "src", "pool pooling max_pooling global_max_pool:global=1"},
    {"average_pool", pool,
     "auto_pad=NOTSET ceil_mode=0 count_include_pad=0 dilations kernel_shape pads strides global=0", "src",
     "avg_pool average_pooling global_average_pool:global=1 global_avg_pool:global=1"},
    {"softmax", softmax, "axis=-1"},
    {"log_softmax", softmax, "axis=-1"},
    {"layer_norm", layer_norm, "axis=-1 epsilon=1e-5 stash_type=1", "src scale? bias?", "layer_normalization lnorm"},
    {"batch_norm", batch_norm, "epsilon=1e-5 momentum=0.9 training_mode=0", "src scale? bias? mean? var?",
     "batch_normalization bnorm"},
    {"lrn", lrn, "alpha=0.0001 beta=0.75 bias=1 size", "src", "local_response_norm local_response_normalization"},

    {"abs", unary},
    {"clip", unary, "min=-inf max=inf", "src", "clamp hard_tanh relu6:min=0:max=6"},
    {"cos", unary},
    {"elu", unary, "alpha=1"},
    {"erf", unary},
    {"exp", unary},
    {"gelu", unary, "approximate=none", "src", "gelu_erf gelu_tanh:approximate=tanh"},
    {"hard_sigmoid", unary, "alpha=0.2 beta=0.5"},
    {"hard_swish", unary},
    {"leaky_relu", unary, "alpha=0.01"},
    {"log", unary},
    {"mish", unary},
    {"neg", unary},
    {"pow", unary, "exponent", "src", "power"},
    {"reciprocal", unary},
    {"relu", unary},
    {"rsqrt", unary},
    {"selu", unary, "alpha=1.67326319217681884765625 gamma=1.05070102214813232421875"},
    {"sigmoid", unary, "", "src", "logistic"},
    {"sin", unary},
    {"softplus", unary, "", "src", "soft_relu"},
    {"sqrt", unary},
    {"square", unary},
    {"swish", unary, "alpha=1", "src", "silu"},
    {"tanh", unary},

    {"add", binary, "", "src other", "elementwise_add"},
    {"sub", binary, "", "src other", "subtract elementwise_sub"},
    {"mul", binary, "", "src other", "multiply elementwise_mul"},
    {"div", binary, "", "src other", "divide elementwise_div"},
    {"max", binary, "", "src other", "maximum"},
    {"min", binary, "", "src other", "minimum"},
    {"prelu", binary, "", "src other"},
    {"tensor_pow", binary, "", "src other", "elementwise_pow"},

    {"reduce_sum", reduce, kReduceAttrs, "src", "sum"},
    {"reduce_mean", reduce, kReduceAttrs, "src", "mean"},
    {"reduce_max", reduce, kReduceAttrs, "src", "amax"},
    {"reduce_min", reduce, kReduceAttrs, "src", "amin"},
    {"reduce_prod", reduce, kReduceAttrs, "src", "prod"},
    {"reduce_l1", reduce, kReduceAttrs},
    {"reduce_l2", reduce, kReduceAttrs},
    {"reduce_sum_square", reduce, kReduceAttrs},
    {"reduce_log_sum_exp", reduce, kReduceAttrs, "src", "log_sum_exp"},

    {"transpose", transpose, "perm", "src", "permute"},
    {"reorder", transpose, "", "src", "identity"},
    {"cast", transpose},
    {"quantize", quantize, "axis=1 saturate=1 scale zero_point", "src scale? zero_point?", "quantize_linear quantise"},
    {"dequantize", quantize, "axis=1 scale zero_point", "src scale? zero_point?", "dequantize_linear dequantise"},
    {"scatter_add", scatter_add, "size", "src index", "index_add segment_sum"},
});

// Endings that name a backward op, folded, with what they imply.
constexpr auto kBackwardEndings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"backward", ""},
    {"bwd", ""},
    {"grad", ""},
    {"backwarddata", ""},
    {"backwardinput", ""},
    {"backwardweights", "wrt=weights"},
    {"backwardweight", "wrt=weights"},
    {"backwardfilter", "wrt=weights"},
});

bool has_backward(Family family) {
  return family == unary || family == softmax || family == conv || family == layer_norm || family == batch_norm;
}

std::optional<NamedOp> find_forward(std::string_view name) {
  for (const OpRow& row : kOps) {
    if (folded(row.name) == name) return NamedOp{&row};
    for (std::string_view alias : words_of(row.aliases)) {
      const auto [spelling, attrs] = cut(alias, ':');
      if (folded(spelling) != name) continue;
      NamedOp op{&row, false, std::string(attrs)};
      std::ranges::replace(op.implied, ':', ' ');
      return op;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string NamedOp::name() const { return std::string(row->name) + (backward ? "_backward" : ""); }

std::optional<NamedOp> find_op(std::string_view spelling) {
  std::string name = folded(spelling);
  for (std::string_view rank : {"1d", "2d", "3d"}) {
    if (const std::size_t at = name.find(rank); at != std::string::npos) name.erase(at, rank.size());
  }
  for (const auto& [ending, implied] : kBackwardEndings) {
    if (!name.ends_with(ending)) continue;
    std::optional<NamedOp> op = find_forward(name.substr(0, name.size() - ending.size()));
    if (!op || !has_backward(op->row->family)) return std::nullopt;
    op->backward = true;
    op->implied.append(" ").append(implied);
    return op;
  }
  return find_forward(name);
}

std::optional<std::string> canonical_op(std::string_view name) {
  const std::optional<NamedOp> op = find_op(name);
  return op ? std::optional(op->name()) : std::nullopt;
}

std::vector<std::string> op_names() {
  std::vector<std::string> names;
  for (const OpRow& row : kOps) {
    names.emplace_back(row.name);
    if (has_backward(row.family)) names.push_back(NamedOp{&row, true}.name());
  }
  return names;
}

}  // namespace opflake::spec
