#include "server/ingest/assertions/vocabulary.hpp"

#include <cctype>
#include <unordered_map>

#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

// In lower case, split at punctuation and at CamelCase.
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  words.reserve(16);
  text = text.substr(0, 1024);
  const auto capital = [&](std::size_t i) { return text[i] >= 'A' && text[i] <= 'Z'; };
  const auto small = [&](std::size_t i) { return i < text.size() && text[i] >= 'a' && text[i] <= 'z'; };
  bool open = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!is_letter(text[i]) && !is_digit(text[i])) {
      open = false;
      continue;
    }
    const bool hump = open && capital(i) && (small(i - 1) || small(i + 1) || (is_digit(text[i - 1]) && text[i] != 'D'));
    if (!open || hump) words.emplace_back();
    words.back() += static_cast<char>(std::tolower(text[i]));
    open = true;
  }
  return words;
}

struct OpWords {
  std::string_view op;
  OpKind kind;
  std::string_view words;  // with neighbours joined: "layer_norm" and "LayerNorm" are both "layernorm"
  bool cancels = true;
};

// Where a name has several, the earliest row wins: the op whose rounding error is the largest.
constexpr OpWords kOpWords[] = {
    {"argmax", OpKind::selecting, "argmax argmin argsort topk top1 top5 nms"},
    {"conv_transpose", OpKind::accumulating,
     "convtranspose convtranspose1d convtranspose2d convtranspose3d deconv deconvolution"},
    {"conv", OpKind::accumulating, "conv conv1d conv2d conv3d convolution qconv dwconv depthwise"},
    {"attention", OpKind::accumulating, "attention sdpa attn"},
    {"rnn", OpKind::accumulating, "rnn lstm gru"},
    {"matmul", OpKind::accumulating,
     "matmul mulmat gemm sgemm dgemm igemm gemv mm bmm addmm addbmm baddbmm addmv linear qlinear dot einsum dense "
     "innerproduct"},
    {"layer_norm", OpKind::accumulating, "layernorm lnorm layernormalization"},
    {"batch_norm", OpKind::accumulating, "batchnorm bnorm batchnormalization"},
    {"group_norm", OpKind::accumulating, "groupnorm"},
    {"rms_norm", OpKind::accumulating, "rmsnorm"},
    {"lrn", OpKind::accumulating, "lrn"},
    {"log_softmax", OpKind::accumulating, "logsoftmax crossentropy"},
    {"softmax", OpKind::accumulating, "softmax", false},
    {"cumsum", OpKind::accumulating, "cumsum"},
    {"scatter_add", OpKind::accumulating, "scatteradd indexadd"},
    {"reduce_sum", OpKind::accumulating, "sum reducesum"},
    {"reduce_mean", OpKind::accumulating, "mean reducemean"},
    {"avg_pool", OpKind::accumulating, "avgpool avgpool2d averagepool averagepool2d"},
    {"fft", OpKind::accumulating, "fft rfft ifft stft"},
    {"gelu", OpKind::elementwise, "gelu"},
    {"pow", OpKind::elementwise, "pow power", false},
    {"tanh", OpKind::elementwise, "tanh"},
    {"sigmoid", OpKind::elementwise, "sigmoid logistic", false},
    {"silu", OpKind::elementwise, "silu swish"},
    {"erf", OpKind::elementwise, "erf"},
    {"exp", OpKind::elementwise, "exp", false},
    {"sqrt", OpKind::elementwise, "sqrt", false},
    {"sin", OpKind::elementwise, "sin"},
    {"cos", OpKind::elementwise, "cos"},
    {"div", OpKind::elementwise, "div", false},
    {"log1p", OpKind::elementwise, "log1p", false},
    {"expm1", OpKind::elementwise, "expm1", false},
    {"erfc", OpKind::elementwise, "erfc", false},
    {"rsqrt", OpKind::elementwise, "rsqrt", false},
    {"reciprocal", OpKind::elementwise, "reciprocal", false},
    {"softplus", OpKind::elementwise, "softplus"},
    {"max_pool", OpKind::exact, "maxpool maxpool1d maxpool2d maxpool3d"},
    {"transpose", OpKind::exact, "transpose permute"},
    {"concat", OpKind::exact, "concat"},
};

const OpWords* op_named(const std::string& word) {
  static const auto rows = [] {
    std::unordered_map<std::string_view, const OpWords*> by_word;
    for (const OpWords& row : kOpWords) {
      for (std::string_view words = row.words; !words.empty();) by_word[take_until(words, ' ')] = &row;
    }
    return by_word;
  }();
  const auto found = rows.find(word);
  return found == rows.end() ? nullptr : found->second;
}

std::optional<Dtype> dtype_named(std::string_view word) {
  static const std::unordered_map<std::string_view, Dtype> kNames = {
      {"float64", Dtype::f64},    {"f64", Dtype::f64},       {"fp64", Dtype::f64},      {"double", Dtype::f64},
      {"complex128", Dtype::f64}, {"float32", Dtype::f32},   {"f32", Dtype::f32},       {"fp32", Dtype::f32},
      {"float", Dtype::f32},      {"complex64", Dtype::f32}, {"bfloat16", Dtype::bf16}, {"bf16", Dtype::bf16},
      {"float16", Dtype::f16},    {"f16", Dtype::f16},       {"fp16", Dtype::f16},      {"half", Dtype::f16},
      {"int64", Dtype::s32},      {"int32", Dtype::s32},     {"s32", Dtype::s32},       {"int16", Dtype::s32},
      {"int8", Dtype::s8},        {"s8", Dtype::s8},         {"i8", Dtype::s8},         {"qint8", Dtype::s8},
      {"qs8", Dtype::s8},         {"uint8", Dtype::u8},      {"u8", Dtype::u8},         {"quint8", Dtype::u8},
      {"qu8", Dtype::u8}};
  const auto found = kNames.find(word);
  return found == kNames.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

std::optional<Dtype> dtype_in(std::string_view text) {
  const std::vector<std::string> words = words_of(text);
  std::optional<Dtype> narrowest;
  const auto coarseness = [](Dtype dtype) {
    // A name with both f64 and f32 does not show that f32's rounding is acceptable.
    if (dtype == Dtype::f64) return 2 * unit_roundoff(Dtype::f32);
    return is_integer(dtype) ? (dtype == Dtype::s32 ? 0 : 1) : unit_roundoff(dtype);
  };
  for (std::size_t i = 0; i < words.size(); ++i) {
    // These are ordinary words too, as in "half_pixel" and "double_backward". In doubt the wider type is the safe one.
    const std::string_view next = i + 1 < words.size() ? std::string_view(words[i + 1]) : std::string_view("0");
    if (words[i] == "double" && starts_with_any(next, {"back", "grad", "buffer", "conv"})) continue;
    if (words[i] == "half" && !is_digit(next.front()) &&
        !starts_with_any(next, {"cpu", "cuda", "gpu", "test", "precision", "tensor", "type"}))
      continue;
    const bool split = i > 0 && words[i - 1].size() == 1;  // BFloat16, UInt8
    auto dtype = split ? dtype_named(words[i - 1] + words[i]) : std::nullopt;
    if (!dtype) dtype = dtype_named(words[i]);
    if (dtype && (!narrowest || coarseness(*dtype) > coarseness(*narrowest))) narrowest = dtype;
  }
  return narrowest;
}

void read_op(std::string_view text, Evidence& evidence) {
  const std::vector<std::string> words = words_of(text);
  const OpWords* best = nullptr;
  bool backward = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    backward |= starts_with_any(words[i], {"grad", "backward", "bwd"});
    evidence.reduced_precision |=
        starts_with_any(words[i], {"autocast", "tf32", "quant", "fpmath", "fp8", "float8"}) || words[i] == "amp";
    for (const OpWords* row : {op_named(words[i]), i > 0 ? op_named(words[i - 1] + words[i]) : nullptr}) {
      if (row != nullptr && (best == nullptr || row < best)) best = row;
    }
  }
  if (best == nullptr || !evidence.op.empty()) return;
  evidence.op = best->op;
  evidence.cancels = best->cancels || backward;
  // The gradient of an op that only moves values can add them.
  evidence.op_kind = backward && best->kind != OpKind::accumulating ? OpKind::unknown : best->kind;
}

}  // namespace opflake::ingest
