#include "server/analysis/log/describe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace opflake::analysis {
namespace {

bool is_figure(char c) { return c >= '0' && c <= '9'; }
bool is_name_part(char c) { return is_figure(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

// Numbers and addresses become "#"; digits inside a word, as in "float32" or "avx512", stay.
std::string mask_numbers(std::string_view text) {
  std::string masked;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!is_figure(text[i]) || (i > 0 && is_name_part(text[i - 1]))) {
      masked += text[i];
      continue;
    }
    while (i + 1 < text.size() && (is_name_part(text[i + 1]) || text[i + 1] == '.' ||
                                   (text[i] == 'e' && (text[i + 1] == '-' || text[i + 1] == '+'))))
      ++i;
    if (masked.ends_with('-')) masked.pop_back();
    masked += '#';
  }
  return masked;
}

// Cuts at a character's start.
std::string_view first_bytes(std::string_view text, std::size_t size) {
  while (size < text.size() && size > 0 && (text[size] & 0xC0) == 0x80) --size;
  return text.substr(0, size);
}

std::string quoted_word(std::string_view word) {
  const auto plain = [](char c) {
    return is_name_part(c) || std::string_view("./-=:").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  std::string quoted = "'";
  for (char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

// A command that runs this test alone. The log seldom names the program, so TEST_PROGRAM stands for it.
std::string test_command(const Failure& failure, const Evidence& evidence) {
  const std::string_view test = failure.test;
  const std::string_view path = test.substr(0, test.find_first_of("[( "));
  const std::string_view leaf = path.substr(path.rfind('.') + 1);
  const Framework framework =
      evidence.comparisons.empty() ? Framework::generic : evidence.comparisons.front().framework;
  if (test == "(job)") return "TEST_COMMAND";
  if (test.starts_with("--")) {
    std::string command = "benchdnn";
    for (const auto word : std::views::split(test, ' ')) command += " " + quoted_word({word.begin(), word.end()});
    return command;
  }
  if (test.starts_with("//")) return "bazel test " + quoted_word(test);
  if (framework == Framework::catch2) return "TEST_PROGRAM " + quoted_word(test.substr(0, test.find('/')));
  if (framework == Framework::boost) {
    std::string name(test);
    std::ranges::replace(name, '.', '/');
    return "TEST_PROGRAM " + quoted_word("--run_test=" + name);
  }
  const bool python =
      framework != Framework::gtest && leaf.starts_with("test") && (framework != Framework::generic || path != leaf);
  if (python) {
    const std::string_view scope = path.substr(0, path.size() - std::min(leaf.size() + 1, path.size()));
    const std::string_view owner = scope.substr(scope.rfind('.') + 1);
    return "python -m pytest -k " +
           quoted_word(owner.empty() ? std::string(leaf) : fmt::format("{} and {}", owner, leaf));
  }
  if (path == test && path != leaf) return "TEST_PROGRAM " + quoted_word(fmt::format("--gtest_filter={}", test));
  if (path.size() < test.size() && test[path.size()] == '(' && !path.empty())
    return "test-backend-ops -o " + quoted_word(path);
  return path == test ? "ctest -R " + quoted_word(fmt::format("^{}$", test)) : "TEST_COMMAND";
}

}  // namespace

std::string describe_machine(const Machine& machine) {
  std::vector<std::string> parts;
  if (!machine.cpu.empty()) parts.push_back(machine.cpu);
  if (machine.isa) parts.emplace_back(name_of(*machine.isa));
  if (!machine.cap.empty()) parts.push_back(machine.cap);
  if (machine.onednn) parts.emplace_back(*machine.onednn ? "oneDNN on" : "oneDNN off");
  if (!machine.onednn_version.empty()) parts.push_back("oneDNN " + machine.onednn_version);
  return parts.empty() ? "the default settings" : fmt::format("{}", fmt::join(parts, ", "));
}

std::string excerpt_of(std::string_view text, std::string_view line) {
  constexpr std::size_t kLongest = 1500;
  const std::size_t found = line.empty() ? std::string_view::npos : text.find(first_bytes(line, 60));
  const std::size_t middle = std::min(found, text.size());
  const std::size_t lead = found == std::string_view::npos ? kLongest : kLongest / 3;
  std::size_t start = middle > lead ? text.find('\n', middle - lead) : 0;
  if (start > middle) start = text.rfind('\n', middle) + 1;
  text = first_bytes(text.substr(start), kLongest);
  text = text.substr(0, text.find_last_not_of(" \n") + 1);
  return std::string(text.substr(std::min(text.find_first_not_of('\n'), text.size())));
}

std::string signature_of(const Finding& finding, const Evidence& evidence) {
  std::string words;
  if (evidence.sign) {
    words = name_of(evidence.sign->stop);
  } else if (!evidence.comparisons.empty()) {
    const std::string_view excerpt = evidence.comparisons.front().excerpt;
    words = excerpt.substr(0, excerpt.find_first_of("\n{"));
    words.erase(0, words.starts_with("E ") ? words.find_first_not_of(' ', 1) : words.find_first_not_of(' '));
    if (words.starts_with("AssertionError: ")) words.erase(0, 16);
  } else {
    words = !evidence.exception.empty()    ? evidence.exception
            : !evidence.unmeasured.empty() ? evidence.unmeasured
                                           : "no figures";
  }
  std::string signature;
  for (const std::string_view part : {std::string_view(finding.op), finding.dtype ? name_of(*finding.dtype) : "",
                                      std::string_view(finding.pattern)}) {
    if (!part.empty()) signature.append(part) += ' ';
  }
  return signature + mask_numbers(first_bytes(words, 160));
}

std::string next_step(const Failure& failure, const Evidence& evidence, const Finding& finding) {
  if (finding.verdict.class_ == Class::infrastructure) return "";
  const std::string seed =
      evidence.seed.starts_with("MXNET_") || evidence.seed.starts_with("PYTHON") ? evidence.seed + " " : "";
  return fmt::format("{}opflake rerun -- {}", seed, test_command(failure, evidence));
}

}  // namespace opflake::analysis
