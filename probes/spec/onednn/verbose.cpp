#include <algorithm>
#include <span>

#include "probes/spec/onednn/problem.hpp"
#include "probes/spec/words.hpp"

namespace opflake::spec::onednn {
namespace {

// The tensor that a name stands for; a gradient has its tensor's type and layout.
std::string role_named(std::string_view name) {
  if (name.starts_with("diff_")) name.remove_prefix(5);
  if (name == "data" || name == "in") return "src";
  if (name == "diff" || name == "out") return "dst";
  return std::string(name.substr(0, 3));
}

// Up to 0.21: "in:f32_nchw" or "fsrc:nChw8c".
void read_old_format(std::string_view word, Problem& problem) {
  const auto [name, rest] = cut(word, ':');
  if (rest == "undef") return;
  const bool typed = !name.starts_with('f');
  problem.formats[role_named(name.substr(!typed))] =
      typed ? MemoryFormat{std::string(cut(rest, '_').first), std::string(cut(rest, '_').second)}
            : MemoryFormat{.tag = std::string(rest)};
}

// "src_f32::blocked:abcd:f0"; from 3.2 with strides before the flags, and from 3.6 with a colon after the name.
void read_format(std::string_view word, Problem& problem) {
  const std::vector<std::string_view> parts = split(word, ':');
  const auto kind = std::ranges::find_if(parts, [](std::string_view part) {
    return part == "blocked" || part == "any" || part == "wino" || part == "opaque";
  });
  if (kind - parts.begin() < 2 || parts.end() - kind < 2) return;
  const bool with_colon = kind - parts.begin() > 2;
  const std::size_t underscore = parts[0].rfind('_');
  std::string role = role_named(with_colon ? parts[0] : parts[0].substr(0, underscore));
  if (role == "src" && problem.primitive == "binary" && problem.formats.contains(role)) role = "src1";
  MemoryFormat format{std::string(with_colon ? parts[1] : parts[0].substr(underscore + 1)), std::string(kind[1])};
  const auto flags = std::find_if(kind + 2, parts.end(), [](std::string_view part) { return part.starts_with('f'); });
  // Weights that carry an int8 compensation have a layout that only the library can make.
  if (flags != parts.end() && !flags->starts_with("f0")) format.tag.clear();
  if (flags - kind > 2 && !kind[2].empty())
    problem.notes.push_back("The strides of " + role + " are not honoured: it is dense here.");
  if (const std::size_t mask = word.find("_mask"); mask != std::string_view::npos)
    problem.options["bia_mask"] = word.substr(mask + 5);
  problem.formats.emplace(role, format);
}

// Before 1.2 the flags of a norm were a number.
std::string flag_letters(std::string_view flags) {
  if (flags.size() != 1 || flags[0] < '0' || flags[0] > '7') return std::string(flags);
  const int bits = flags[0] - '0';
  return std::string(bits & 1 ? "G" : "") + (bits & 2 ? "S" : "") + (bits & 4 ? "R" : "");
}

// The fields of an execution line. Older versions lack the engine or the attributes.
struct Execution {
  std::string_view engine, primitive, direction, formats, attributes, options, descriptor;
  bool has_types = true;
};

std::optional<Execution> execution_in(std::string_view line) {
  const std::size_t marker = std::min(line.find("dnn_verbose,"), line.find("dnnl_verbose,"));
  if (marker == std::string_view::npos) return std::nullopt;
  const std::vector<std::string_view> all = split(line.substr(marker), ',');
  // A format version, a timestamp and the word "primitive" may stand before the operation.
  const auto exec = std::ranges::find(all, "exec");
  if (exec == all.end() || exec - all.begin() > 4 || std::count(all.begin(), exec, "graph")) return std::nullopt;
  const std::span at(exec + 1, all.end());
  if (at.size() == 9) return Execution{at[0], at[1], at[3], at[4], at[5], at[6], at[7]};
  if (!line.substr(0, marker).ends_with("mkl")) return std::nullopt;
  if (at.size() == 8) return Execution{at[0], at[1], at[3], at[4], "", at[5], at[6]};
  if (at.size() == 7) return Execution{"cpu", at[0], at[2], at[3], "", at[4], at[5], false};
  return std::nullopt;
}

}  // namespace

std::optional<Problem> read_verbose_line(std::string_view line) {
  const std::optional<Execution> fields = execution_in(line);
  if (!fields) return std::nullopt;
  Problem problem{.primitive = std::string(cut(fields->primitive, ' ').first),
                  .descriptor = std::string(cut(fields->descriptor, ' ').first)};
  if (problem.primitive.ends_with("_v2")) problem.primitive.resize(problem.primitive.size() - 3);
  if (fields->direction.starts_with("backward")) problem.direction = Direction::backward_data;
  if (fields->direction == "backward_weights") problem.direction = Direction::backward_weights;
  for (std::string_view word : words_of(fields->formats))
    (fields->has_types ? read_format : read_old_format)(word, problem);
  for (std::string_view word : words_of(fields->attributes)) read_attributes(word, problem);
  for (std::string_view word : words_of(fields->options)) {
    const auto [key, value] = cut(word, ':');
    problem.options[std::string(key)] = key == "flags" ? flag_letters(value) : std::string(value);
  }

  std::vector<std::string>& notes = problem.notes;
  if (!fields->engine.starts_with("cpu")) notes.emplace_back("The line is from a GPU; the case runs on the CPU.");
  if (!fields->has_types && problem.primitive != "reorder")
    notes.emplace_back("This version does not print types; the case has f32.");
  if (problem.primitive == "lrn")
    notes.emplace_back("The line does not give alpha and k; the case has ONNX's defaults.");
  if (problem.primitive.ends_with("normalization"))
    notes.emplace_back("The line does not give epsilon; the case has 1e-5.");
  return problem;
}

}  // namespace opflake::spec::onednn
