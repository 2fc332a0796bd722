#include "server/ingest/console/names.hpp"

#include <algorithm>

#include "server/ingest/report_builder.hpp"
#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {

std::string dotted_node(std::string_view node) {
  while (skip(node, "../") || skip(node, "./") || skip(node, "/")) continue;
  std::string_view scopes = before(node, "[");
  const std::string_view parameters = node.substr(scopes.size());
  std::string_view file = before(scopes, "::");
  scopes.remove_prefix(file.size());
  if (file.ends_with(".py")) file.remove_suffix(3);

  std::string name;
  name.reserve(node.size());
  name.append(file);
  std::ranges::replace_if(name, [](char c) { return c == '/' || c == '\\'; }, '.');
  while (skip(scopes, "::")) {
    const std::string_view scope = before(scopes, "::");
    scopes.remove_prefix(scope.size());
    if (scope == "()") continue;
    name += '.';
    name += scope;
  }
  name += parameters;
  return name;
}

std::string name_in_suites(std::span<const std::string> suites, std::string_view name) {
  constexpr std::size_t kMostNamed = 16;
  std::string dotted;
  for (const std::string& suite : suites.first(std::min(suites.size(), kMostNamed))) dotted.append(suite) += '.';
  return dotted.append(name);
}

std::string module_in_traceback(std::string_view text) {
  const std::size_t at = text.find(".py:");
  if (at == std::string_view::npos) return "";
  const std::size_t start = text.rfind('\n', at) + 1;
  const std::string_view path = text.substr(start, at - start);
  return has(path.substr(path.rfind('/') + 1), "test") && !has_any(path, {" ", "-packages"}) ? dotted_node(path) : "";
}

std::string guess_test(std::string_view text) {
  std::string_view path;
  std::string_view name;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = trim(take_until(rest, '\n'));
    std::int64_t number = 0;
    if (scan(line, "^File \"{}\", line {} in test{}", &path, &number, &name) ||
        scan(line, "^File \"{}\", line {}, in test{}", &path, &number, &name)) {
      const std::string module = dotted_node(path.substr(path.rfind('/') + 1));
      if (has(module, "test") && !has(path, "-packages/")) return module + ".test" + std::string(name);
    }
    if (scan(line, "^test_{} failed", &name) && std::ranges::all_of(name, is_word)) return "test_" + std::string(name);
    if (scan(line, "^thread '{}'", &name) && has(line, " panicked at ") && name != "main" && name != "<unnamed>")
      return std::string(name);
    if (line != "Stack:") continue;
    // Eigen lists the subtests, and last the test.
    name = {};
    for (rest = trim_front(rest); skip(rest, "- "); rest = trim_front(rest)) name = trim(take_until(rest, '\n'));
    if (!name.empty()) return std::string(name);
  }
  return std::string(kJob);
}

}  // namespace opflake::ingest
