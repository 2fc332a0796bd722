#include "server/checkout/git.hpp"

#include <fmt/format.h>

#include <ranges>

#include "server/ingest/text/clean.hpp"
#include "storage/model/errors.hpp"

namespace opflake::checkout {
namespace {

constexpr std::size_t kMostCommits = 20'000;
constexpr std::size_t kMostSubjectBytes = 200;

std::string without_line_end(std::string text) {
  text.erase(text.find_last_not_of('\n') + 1);
  return text;
}

}  // namespace

Captured Git::run(std::vector<std::string> words) const {
  words.insert(words.begin(), {"git", "--no-optional-locks", "-C", folder_});
  return run_({.argv = std::move(words)});
}

std::string Git::operator()(std::vector<std::string> words) const {
  const Captured ran = run(words);
  if (ran.exit.status == 0) return without_line_end(ran.out);
  throw InputError(fmt::format("git {} failed: {}", words.at(0), without_line_end(ingest::valid_utf8(ran.err))));
}

std::optional<std::string> Git::attempt(std::vector<std::string> words) const {
  const Captured ran = run(std::move(words));
  return ran.exit.status == 0 ? std::optional(without_line_end(ran.out)) : std::nullopt;
}

std::optional<std::string> Git::commit_named(const std::string& name) const {
  // In two steps, since a name such as ":/text" takes no suffix.
  const auto object = attempt({"rev-parse", "--verify", "--quiet", "--end-of-options", name});
  if (!object || object->starts_with('^')) return std::nullopt;
  return attempt({"rev-parse", "--verify", "--quiet", *object + "^{commit}"});
}

std::vector<bisect::GitCommit> Git::commits_between(const std::string& good, const std::string& bad) const {
  const std::string listed =
      (*this)({"rev-list", "--topo-order", "--reverse", "--no-commit-header", "--encoding=UTF-8",
               "--format=%H %P%x09%s", fmt::format("--max-count={}", kMostCommits + 1), bad, "^" + good, "--"});
  std::vector<bisect::GitCommit> commits;
  for (const std::string& line : split_at(listed, '\n')) {
    const std::size_t tab = line.find('\t');
    std::vector<std::string> hashes = split_at(line.substr(0, tab), ' ');
    commits.push_back({hashes.at(0),
                       {hashes.begin() + 1, hashes.end()},
                       ingest::valid_utf8(line.substr(tab + 1, kMostSubjectBytes))});
  }
  if (commits.empty())
    throw InputError(fmt::format("the bad commit {:.12} does not come after the good one, {:.12}", bad, good));
  if (commits.size() > kMostCommits)
    throw LimitError(fmt::format("over {} commits lie between the good and the bad one", kMostCommits));
  return commits;
}

std::vector<std::string> split_at(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (const auto piece : std::views::split(text, separator)) {
    if (!piece.empty()) pieces.emplace_back(piece.begin(), piece.end());
  }
  return pieces;
}

}  // namespace opflake::checkout
