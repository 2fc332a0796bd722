#include "server/ingest/assertions/vocabulary.hpp"

#include <algorithm>
#include <cctype>
#include <functional>
#include <unordered_map>

#include "probes/spec/op_table.hpp"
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

constexpr std::size_t kMostWordsOfAnOp = 3;

bool means_backward(std::string_view word) { return starts_with_any(word, {"grad", "backward", "bwd"}); }

// What a test's name holds beside its subject.
bool is_filler(std::string_view word) {
  constexpr auto kFillers = name_list("test", "tests", "op", "ops", "cpu", "kernel", "forward", "onednn", "mkldnn");
  return word.size() == 1 || is_digit(word.front()) || dtype_named(word) || means_backward(word) ||
         std::ranges::count(kFillers, word) > 0;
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
  const bool backward = std::ranges::any_of(words, means_backward);
  const bool names_one_thing = std::ranges::count_if(words, std::not_fn(is_filler)) == 1;
  const spec::OpRow* best = nullptr;
  for (std::size_t i = 0; i < words.size(); ++i) {
    evidence.reduced_precision |=
        starts_with_any(words[i], {"autocast", "tf32", "quant", "fpmath", "fp8", "float8"}) || words[i] == "amp";
    // "layer_norm" and "LayerNorm" are both "layernorm", but "a_max" is not "amax".
    const std::size_t end = std::min(words.size(), i + (words[i].size() == 1 ? 1 : kMostWordsOfAnOp));
    std::string joined;
    for (std::size_t last = i; last < end; ++last) {
      const auto [row, ordinary_word] = spec::op_in_logs(joined += words[last]);
      if (row != nullptr && (names_one_thing || !ordinary_word) && (best == nullptr || row < best)) best = row;
    }
  }
  if (best == nullptr || !evidence.op.empty()) return;
  const auto [kind, cancels] = best->growth;
  evidence.op = best->name;
  evidence.cancels = cancels || backward;
  // The gradient of an op that only moves values can add them.
  evidence.op_kind = backward && kind != OpKind::accumulating ? OpKind::unknown : kind;
}

}  // namespace opflake::ingest
