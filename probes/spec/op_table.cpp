#include "probes/spec/op_table.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "probes/spec/words.hpp"

namespace opflake::spec {
namespace {

using enum OpFamily;

constexpr Growth kSums{OpKind::accumulating}, kSumsOneSign{OpKind::accumulating, false};
constexpr Growth kOneStep{OpKind::elementwise}, kOneRelativeStep{OpKind::elementwise, false};
constexpr Growth kMoves{OpKind::exact}, kSelects{OpKind::selecting}, kUnknown{};

constexpr std::string_view kReduceAttrs = "axes keepdims=1 noop_with_empty_axes=0";

// The ops whose rounding error is the largest come first.
constexpr auto kOps = std::to_array<OpRow>({
    {"argmax", none, kSelects, "argmin argsort topk top1 top5 nms"},
    {"conv_transpose", conv_transpose, kSums, "deconv deconvolution transposed_conv",
     "auto_pad=NOTSET dilations group=1 kernel_shape output_padding output_shape pads strides", "src weights bias?"},
    {"conv", conv, kSums, "convolution conv_integer qlinear_conv qconv quantized_conv ~dwconv ~depthwise",
     "auto_pad=NOTSET dilations group=1 kernel_shape pads strides", "src weights bias?"},
    {"attention", attention, kSums, "scaled_dot_product_attention sdpa attn",
     "is_causal=0 kv_num_heads q_num_heads scale softcap=0", "src key value attn_mask?"},
    {"rnn", none, kSums, "lstm gru"},
    {"matmul", matmul, kSums,
     "gemm mm bmm addmm dot batch_matmul matmul_integer qlinear_matmul linear:transB=1 inner_product:transB=1 "
     "qlinear:transB=1 quantized_linear:transB=1 ~mul_mat ~sgemm ~dgemm ~igemm ~gemv ~addbmm ~baddbmm ~addmv ~einsum "
     "~dense",
     "transA=0 transB=0 alpha=1 beta=1", "src weights bias?"},
    {"layer_norm", layer_norm, kSums, "layer_normalization lnorm", "axis=-1 epsilon=1e-5 stash_type=1",
     "src scale? bias?"},
    {"batch_norm", batch_norm, kSums, "batch_normalization bnorm", "epsilon=1e-5 momentum=0.9 training_mode=0",
     "src scale? bias? mean? var?"},
    {"group_norm", group_norm, kSums, "group_normalization gnorm", "epsilon=1e-5 num_groups stash_type=1",
     "src scale? bias?"},
    {"instance_norm", group_norm, kSums, "instance_normalization", "epsilon=1e-5", "src scale? bias?"},
    {"rms_norm", layer_norm, kSums, "rms_normalization", "axis=-1 epsilon=1e-5 stash_type=1", "src scale?"},
    {"lrn", lrn, kSums, "local_response_norm local_response_normalization", "alpha=0.0001 beta=0.75 bias=1 size"},
    {"log_softmax", softmax, kSums, "~cross_entropy", "axis=-1"},
    {"softmax", softmax, kSumsOneSign, "", "axis=-1"},
    {"cdist", distance, kSums, "~pdist", "p=2", "src other"},
    {"pairwise_distance", distance, kSums, "", "epsilon=1e-6 keepdims=0 p=2", "src other"},
    {"cumsum", cumsum, kSums, "cumulative_sum", "axis exclusive=0 reverse=0"},
    {"embedding_bag", embedding_bag, kSums, "", "include_last_offset=0 mode=mean padding_idx",
     "src index offsets? per_sample_weights?"},
    {"scatter_add", scatter_add, kSums, "index_add segment_sum", "size", "src index"},
    {"reduce_log_sum_exp", reduce, kSums, "log_sum_exp", kReduceAttrs},
    {"reduce_sum_square", reduce, kSums, "", kReduceAttrs},
    {"reduce_l1", reduce, kSums, "", kReduceAttrs},
    {"reduce_l2", reduce, kSums, "", kReduceAttrs},
    {"reduce_sum", reduce, kSums, "sum", kReduceAttrs},
    {"reduce_mean", reduce, kSums, "mean", kReduceAttrs},
    {"reduce_prod", reduce, kSums, "prod", kReduceAttrs},
    {"average_pool", pool, kSums, "avg_pool average_pooling global_average_pool:global=1 global_avg_pool:global=1",
     "auto_pad=NOTSET ceil_mode=0 count_include_pad=0 dilations kernel_shape pads strides global=0"},
    {"fft", none, kSums, "rfft ifft stft"},
    {"resize", resize, kUnknown, "interpolate upsample resampling",
     "antialias=0 axes coordinate_transformation_mode=half_pixel cubic_coeff_a=-0.75 exclude_outside=0 mode=nearest "
     "nearest_mode=round_prefer_floor scales sizes"},

    {"gelu", unary, kOneStep, "gelu_erf gelu_tanh:approximate=tanh", "approximate=none"},
    {"pow", unary, kOneRelativeStep, "power", "exponent"},
    {"tensor_pow", binary, kOneRelativeStep, "elementwise_pow", "", "src other"},
    {"mish", unary, kOneStep},
    {"hard_swish", unary, kOneStep},
    {"hard_sigmoid", unary, kOneStep, "", "alpha=0.2 beta=0.5"},
    {"clip", unary, kOneStep, "clamp hard_tanh relu6:min=0:max=6", "min=-inf max=inf"},
    {"tanh", unary, kOneStep},
    {"sigmoid", unary, kOneRelativeStep, "logistic"},
    {"swish", unary, kOneStep, "silu", "alpha=1"},
    {"selu", unary, kOneStep, "", "alpha=1.67326319217681884765625 gamma=1.05070102214813232421875"},
    {"elu", unary, kOneStep, "", "alpha=1"},
    {"erf", unary, kOneStep},
    {"exp", unary, kOneRelativeStep},
    {"sqrt", unary, kOneRelativeStep},
    {"sin", unary, kOneStep},
    {"cos", unary, kOneStep},
    {"div", binary, kOneRelativeStep, "divide elementwise_div", "", "src other"},
    {"log1p", unary, kOneRelativeStep},
    {"expm1", unary, kOneRelativeStep},
    {"erfc", none, kOneRelativeStep},
    {"rsqrt", unary, kOneRelativeStep},
    {"reciprocal", unary, kOneRelativeStep},
    {"softplus", unary, kOneStep, "soft_relu"},
    {"log", unary, kOneStep},
    {"affine", unary, kOneStep, "", "alpha=1 beta=0"},
    {"add", binary, kOneStep, "elementwise_add", "", "src other"},
    {"sub", binary, kOneStep, "subtract elementwise_sub", "", "src other"},
    {"mul", binary, kOneRelativeStep, "multiply elementwise_mul", "", "src other"},
    {"square", unary, kOneRelativeStep},
    {"prelu", binary, kOneStep, "", "", "src other"},
    {"leaky_relu", unary, kOneStep, "", "alpha=0.01"},
    {"relu", unary, kOneStep},
    {"abs", unary, kOneStep},
    {"neg", unary, kOneStep},
    {"max", binary, kOneStep, "maximum", "", "src other"},
    {"min", binary, kOneStep, "minimum", "", "src other"},

    {"quantize", quantize, kUnknown, "quantize_linear quantise", "axis=1 saturate=1 scale zero_point",
     "src scale? zero_point?"},
    {"dequantize", quantize, kUnknown, "dequantize_linear dequantise", "axis=1 scale zero_point",
     "src scale? zero_point?"},
    {"cast", transpose, kUnknown},
    {"reorder", transpose, kUnknown, "identity"},
    {"max_pool", pool, kMoves, "pool pooling max_pooling global_max_pool:global=1",
     "auto_pad=NOTSET ceil_mode=0 dilations kernel_shape pads storage_order=0 strides global=0"},
    {"reduce_max", reduce, kMoves, "amax", kReduceAttrs},
    {"reduce_min", reduce, kMoves, "amin", kReduceAttrs},
    {"transpose", transpose, kMoves, "permute", "perm"},
    {"concat", none, kMoves},
});

constexpr std::string_view kOrdinaryWords =
    "abs add cast clamp clip dequantise dequantize divide interpolate log max maximum min minimum mul multiply neg "
    "prod quantise "
    "quantize reorder resize square sub subtract";
// A case's meaning of these is not a test's: a test of pooling may average, and one of "affine" normalise.
constexpr std::string_view kCaseWords = "affine identity pool pooling resampling";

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

bool has_backward(OpFamily family) {
  return is_norm(family) || std::ranges::count(std::array{unary, softmax, conv, attention, resize}, family);
}

// "conv2d" is "conv".
std::string without_rank(std::string name) {
  for (std::string_view rank : {"1d", "2d", "3d"}) {
    if (const std::size_t at = name.find(rank); at != std::string::npos) name.erase(at, rank.size());
  }
  return name;
}

struct Spelling {
  const OpRow* row;
  std::string_view implied;  // ATTRIBUTE=VALUE, with colons between
  bool in_cases;
  bool in_logs;
  bool ordinary_word;
};

const Spelling* find_spelling(const std::string& name) {
  static const auto kSpellings = [] {
    std::unordered_map<std::string, Spelling> spellings;
    for (const OpRow& row : kOps) {
      std::vector<std::string_view> names = words_of(row.aliases);
      names.push_back(row.name);
      for (std::string_view alias : names) {
        const auto [word, implied] = cut(alias, ':');
        const auto is_among = [word = word](std::string_view list) { return std::ranges::count(words_of(list), word); };
        spellings.emplace(folded(word), Spelling{&row, implied, row.family != none && !word.starts_with('~'),
                                                 is_among(kCaseWords) == 0, is_among(kOrdinaryWords) > 0});
      }
    }
    return spellings;
  }();
  const auto found = kSpellings.find(name);
  return found == kSpellings.end() ? nullptr : &found->second;
}

std::optional<NamedOp> find_forward(const std::string& name) {
  const Spelling* spelling = find_spelling(name);
  if (!spelling || !spelling->in_cases) return std::nullopt;
  NamedOp op{spelling->row, false, std::string(spelling->implied)};
  std::ranges::replace(op.implied, ':', ' ');
  return op;
}

}  // namespace

std::string NamedOp::name() const { return std::string(row->name) + (backward ? "_backward" : ""); }

std::optional<NamedOp> find_op(std::string_view spelling) {
  const std::string name = without_rank(folded(spelling));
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
    if (row.family != none) names.emplace_back(row.name);
    if (has_backward(row.family)) names.push_back(NamedOp{&row, true}.name());
  }
  std::ranges::sort(names);
  return names;
}

LoggedOp op_in_logs(std::string_view word) {
  const Spelling* spelling = find_spelling(without_rank(std::string(word)));
  return spelling && spelling->in_logs ? LoggedOp{spelling->row, spelling->ordinary_word} : LoggedOp{};
}

}  // namespace opflake::spec
