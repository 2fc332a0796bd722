#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "probes/spec/onednn/problem.hpp"
#include "probes/spec/words.hpp"

namespace opflake::spec::onednn {
namespace {

// DRIVER, or DRIVER:PRIMITIVE where the verbose output has another name.
constexpr std::string_view kDrivers =
    "conv:convolution deconv:deconvolution ip:inner_product pool:pooling bnorm:batch_normalization "
    "lnorm:layer_normalization gnorm:group_normalization matmul eltwise softmax lrn binary reduction reorder prelu "
    "concat sum shuffle resampling rnn brgemm graph sdpa zeropad";

// They say how benchdnn runs, not what.
constexpr std::string_view kRunOptions =
    "mode mode-modifier verbose canonical allow-enum-tags-only fast-ref fast-ref-gpu repeats-per-prb max-ms-per-prb "
    "fix-times-per-prb skip-impl impl global-impl perf-template mem-check reset summary cold-cache";

std::optional<std::string> primitive_of(std::string_view word) {
  for (std::string_view driver : words_of(kDrivers)) {
    if (word.starts_with("--") && word.substr(2) == cut(driver, ':').first)
      return std::string(driver.substr(driver.find(':') + 1));
  }
  return std::nullopt;
}

// "u8:s8:s32", or before 3.2 "u8s8s32".
std::vector<std::string> types_in(std::string_view text) {
  std::vector<std::string> types{""};
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool starts = i > 0 && text[i - 1] <= '9' && std::string_view("bfsu").find(text[i]) != std::string_view::npos;
    if (text[i] == ':' || starts) types.emplace_back();
    if (text[i] != ':') types.back() += text[i];
  }
  return types;
}

void set_types(std::string_view option, std::string_view value, Problem& problem) {
  const std::vector<std::string> types = types_in(value);
  if (option != "ddt") {
    problem.formats["src"].dtype = types[0];
    problem.formats[option == "sdt" && problem.primitive == "binary" ? "src1" : "wei"].dtype = types[types.size() > 1];
  }
  if (option != "sdt") problem.formats["dst"].dtype = types.back();
}

void apply_option(std::string_view option, std::string_view value, Problem& problem) {
  if (option == "dt" || option == "cfg" || option == "sdt" || option == "ddt") {
    set_types(option, value, problem);
  } else if (option == "tag" || option == "stag") {
    problem.formats["src"].tag = cut(value, ':').first;
    if (problem.primitive == "binary") problem.formats["src1"].tag = cut(value, ':').second;
  } else if (option == "wtag" || option == "dtag") {
    problem.formats[option == "wtag" ? "wei" : "dst"].tag = value;
  } else if (option == "bia_dt" || option == "bia-dt") {
    if (value != "undef") problem.formats["bia"].dtype = value;
  } else if (option == "inplace") {
    problem.in_place = value == "true" || value == "1";
  } else if (option.starts_with("attr")) {
    read_attributes(option == "attr" ? std::string(value) : fmt::format("{}:{}", option, value), problem);
  } else if (std::ranges::count(words_of("dir alg alpha beta axis flags bia_mask p"), option)) {
    problem.options[std::string(option)] = value;
  } else if (std::ranges::count(words_of(kRunOptions), option) == 0 && value != "cpu") {
    problem.notes.push_back(fmt::format("The option --{}={} is not honoured.", option, value));
  }
}

void apply_direction(Problem& problem) {
  const bool weighted = problem.primitive.ends_with("convolution") || problem.primitive == "inner_product";
  const std::string direction = folded(problem.options.try_emplace("dir", weighted ? "FWD_B" : "FWD_D").first->second);
  if (direction.starts_with("bwd"))
    problem.direction = direction.starts_with("bwdw") ? Direction::backward_weights : Direction::backward_data;
  if (weighted && direction.ends_with('b')) problem.formats.try_emplace("bia");
}

}  // namespace

std::optional<Problem> read_benchdnn_line(std::string_view line) {
  const std::size_t marker = std::min(line.find("__REPRO:"), line.find("benchdnn "));
  if (marker == std::string_view::npos && !line.starts_with("--")) return std::nullopt;
  const std::vector<std::string_view> words = words_of(line.substr(marker == std::string_view::npos ? 0 : marker));
  const auto driver = std::ranges::find_if(words, [](std::string_view word) { return primitive_of(word).has_value(); });
  if (driver == words.end()) return std::nullopt;

  Problem problem{.primitive = *primitive_of(*driver)};
  for (std::string_view word : std::span(driver + 1, words.end())) {
    if (!word.starts_with('-')) {
      problem.descriptor = word;
      std::erase_if(problem.descriptor, [](char letter) { return letter == '"' || letter == '\''; });
      break;
    }
    if (!word.starts_with("--")) continue;
    const auto [option, values] = cut(word.substr(2), '=');
    if (values.find(',') != std::string_view::npos && std::ranges::count(words_of(kRunOptions), option) == 0) {
      problem.notes.push_back(fmt::format("Only the first value of --{} is replayed.", option));
    }
    apply_option(option, cut(values, ',').first, problem);
  }
  if (problem.descriptor.empty()) return std::nullopt;
  apply_direction(problem);
  // benchdnn's own defaults.
  if (problem.primitive == "lrn") problem.options.emplace("alpha", "0.0001220703125");
  if (problem.primitive.ends_with("normalization")) problem.options.emplace("eps", "0.0625");
  problem.formats.try_emplace("dst");
  return problem;
}

}  // namespace opflake::spec::onednn
