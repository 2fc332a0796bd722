#include "server/ingest/siblings.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

// Longer words come before those that they start with.
constexpr std::string_view kIsaWords[] = {
    "avx512_core", "avx512_skx", "avx512vnni", "avx512skx", "avx512f", "avx512", "avx3_zen4",
    "avx3_spr",    "avx3_dl",    "avx3",       "avxvnni",   "avx2",    "avx",    "fma3",
    "sse41",       "sse4",       "ssse3",      "sse2",      "sse",     "amx",    "neon_without_aes",
    "neonfma",     "neon",       "sve2_128",   "sve_256",   "sve2",    "sve",    "rvv",
    "emu128",      "scalar"};
constexpr std::string_view kBackendWords[] = {"mkldnn", "onednn", "dnnl",  "mkl",  "openblas", "xnnpack",   "qnnpack",
                                              "fbgemm", "cudnn",  "eigen", "aten", "native",   "reference", "nomkldnn"};
// These count only as a parameter: "test_add_cpu" and "test_add_cuda" are seldom the same computation.
constexpr std::string_view kParameterWords[] = {"cpu",   "cuda",  "gpu",      "opencl",    "vulkan", "metal",
                                                "numpy", "torch", "jax",      "llvm",      "rocm",   "xpu",
                                                "mps",   "eager", "inductor", "tensorflow"};

bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }

// The names that the test would have with one of the words in place of another.
std::vector<std::string> renamed(std::string_view test, std::string_view lower, std::span<const std::string_view> words,
                                 std::size_t from) {
  std::vector<std::string> names;
  for (std::size_t at = from; at < lower.size() && names.empty(); ++at) {
    if (at > 0 && is_alphanumeric(lower[at - 1])) continue;
    const std::string_view rest = lower.substr(at);
    const auto own = std::ranges::find_if(words, [&](std::string_view word) {
      return rest.front() == word.front() && rest.starts_with(word) &&
             (rest.size() == word.size() || !is_alphanumeric(rest[word.size()]));
    });
    if (own == words.end()) continue;
    for (const std::string_view word : words) {
      const std::string other = test[at] == lower[at] ? std::string(word) : boost::to_upper_copy(std::string(word));
      if (word != *own)
        names.push_back(fmt::format("{}{}{}", test.substr(0, at), other, test.substr(at + own->size())));
    }
  }
  return names;
}

// "use_mkldnn=True" and its opposite.
std::vector<std::string> switched(std::string_view test) {
  for (const auto& [one, other] :
       {std::pair("True", "False"), {"False", "True"}, {"1", "0"}, {"0", "1"}, {"on", "off"}, {"off", "on"}}) {
    for (const char* lead : {"dnn=", "dnn_", "dnn-"}) {
      const std::size_t at = test.find(fmt::format("{}{}", lead, one));
      if (at != std::string_view::npos) return {std::string(test).replace(at + 4, std::string_view(one).size(), other)};
    }
  }
  return {};
}

}  // namespace

std::optional<Sibling> find_sibling(std::string_view test, const std::function<bool(const std::string&)>& passed) {
  std::string lower(test);
  for (char& c : lower) c = is_letter(c) ? static_cast<char>(c | 0x20) : c;
  const std::pair<bool, std::vector<std::string>> kinds[] = {
      {true, renamed(test, lower, kIsaWords, 0)},
      {false, renamed(test, lower, kBackendWords, 0)},
      {false, renamed(test, lower, kParameterWords, test.find_first_of("[/("))},
      {false, has(test, "dnn") ? switched(test) : std::vector<std::string>()}};
  for (const auto& [by_isa, names] : kinds) {
    if (const auto found = std::ranges::find_if(names, passed); found != names.end()) return Sibling{*found, by_isa};
  }
  return std::nullopt;
}

}  // namespace opflake::ingest
