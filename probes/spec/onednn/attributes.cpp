#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "probes/spec/onednn/problem.hpp"
#include "probes/spec/words.hpp"

namespace opflake::spec::onednn {
namespace {

// Later versions put "+" between items, and earlier ones ";", or "_" before a tensor's name.
std::vector<std::string> items_in(std::string_view list) {
  std::vector<std::string> items{""};
  for (std::size_t at = 0; at < list.size(); ++at) {
    const std::string_view rest = list.substr(at);
    const bool follows_number = at > 0 && (std::isdigit(list[at - 1]) || list[at - 1] == '*');
    const bool in_exponent = at > 1 && list[at - 1] == 'e' && std::isdigit(list[at - 2]);
    const bool before_tensor = rest.starts_with("_src") || rest.starts_with("_wei") || rest.starts_with("_dst:");
    if (rest[0] == ';' || (rest[0] == '+' && !in_exponent) || (follows_number && before_tensor)) {
      items.emplace_back();
    } else if (rest[0] != '\'' && rest[0] != '*') {
      items.back() += rest[0];
    }
  }
  std::erase(items, "");
  return items;
}

void read_constants(std::string_view list, std::map<std::string, std::string>& by_role) {
  for (const std::string& item : items_in(list)) {
    const auto [tensor, fields] = cut(item, ':');
    const bool first = tensor == "src0" || (tensor == "src" && !by_role.contains("src"));
    by_role[first ? "src" : tensor == "src" ? "src1" : std::string(tensor)] = fields;
  }
}

void read_one_attribute(std::string_view text, Problem& problem) {
  const std::size_t end = std::min(text.size(), text.find_first_of(":="));
  const std::string name = folded(text.substr(0, end));
  const std::string_view value = text.substr(std::min(text.size(), end + 1));
  if (name.ends_with("postops")) {
    problem.post_ops = items_in(value);
  } else if (name.ends_with("zeropoints")) {
    read_constants(value, problem.zero_points);
  } else if (name.ends_with("scales")) {
    read_constants(value, problem.scales);
  } else if (name.ends_with("oscale")) {
    if (!value.starts_with("none")) read_constants(fmt::format("out:{}", value), problem.scales);
  } else if (!name.empty() && name.find("scratchpad") == std::string::npos && !value.starts_with("strict")) {
    problem.notes.push_back(fmt::format("The attribute {} is not honoured.", text));
  }
}

}  // namespace

void read_attributes(std::string_view text, Problem& problem) {
  // In early versions they are one word, with ";" between them and quotes around a list.
  std::string attribute;
  bool quoted = false;
  const bool one_word = !text.starts_with("attr-");
  for (const char letter : text) {
    quoted ^= letter == '\'';
    if (letter == ';' && one_word && !quoted) {
      read_one_attribute(std::exchange(attribute, ""), problem);
    } else if (letter != '"') {
      attribute += letter;
    }
  }
  read_one_attribute(attribute, problem);
}

}  // namespace opflake::spec::onednn
