#include "server/checkout/worktree.hpp"

#include <fmt/format.h>

#include "server/ingest/text/clean.hpp"
#include "storage/model/errors.hpp"

namespace opflake::checkout {
namespace {

constexpr std::size_t kMostLogBytes = 4000;

void check_out_submodules(const Git& git, const std::filesystem::path& source, const std::filesystem::path& tree,
                          const CommandLauncher& run) {
  constexpr std::string_view kPrefix = "submodule.", kSuffix = ".path";
  const auto listed =
      git.attempt({"config", "--null", "--file=.gitmodules", "--get-regexp", R"(^submodule\..*\.path$)"});
  for (const std::string& entry : split_at(listed.value_or(""), '\0')) {
    const std::size_t key_end = entry.find('\n');
    if (key_end == std::string::npos) continue;
    const std::string name = entry.substr(kPrefix.size(), key_end - kPrefix.size() - kSuffix.size());
    const std::string path = entry.substr(key_end + 1);
    const std::filesystem::path repository = source / "modules" / name;
    const std::optional<std::string> commit = git.attempt({"rev-parse", "--verify", "--quiet", ":0:" + path});
    if (commit && is_directory(repository)) check_out(*commit, repository, tree / path, run);
  }
}

}  // namespace

void check_out(const std::string& commit, const std::filesystem::path& source, const std::filesystem::path& tree,
               const CommandLauncher& run) {
  const Git git(tree, run);
  // A shared clone borrows the source's objects. Unlike `git worktree`, it leaves no trace there.
  if (git.attempt({"rev-parse", "--git-dir"}) != ".git")
    git({"clone", "--quiet", "--shared", "--no-checkout", source, "."});
  git({"fetch", "--quiet", "--force", "--tags", "--update-shallow", "--no-recurse-submodules", source, commit});
  git({"checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit});
  git({"clean", "--quiet", "-ffd"});
  check_out_submodules(git, source, tree, run);
}

std::optional<std::string> build(const std::string& command, const std::filesystem::path& folder,
                                 const CommandLauncher& run) {
  if (command.empty()) return std::nullopt;
  const Captured ran = run({.argv = {"sh", "-c", "exec 2>&1\n" + command}, .directory = folder});
  if (ran.exit.status == 0) return std::nullopt;
  std::string log = ran.out + ran.err;
  log.erase(log.find_last_not_of('\n') + 1);
  if (log.size() > kMostLogBytes) log.erase(0, log.size() - kMostLogBytes);
  const std::string ending = ran.timed_out ? "took too long" : fmt::format("failed with status {}", ran.exit.status);
  return fmt::format("its build {}{}{}", ending, log.empty() ? "" : "\n", ingest::valid_utf8(log));
}

bool is_python_environment(const std::filesystem::path& folder) {
  std::error_code unreadable;
  return exists(folder / "pyvenv.cfg", unreadable) || exists(folder / "conda-meta", unreadable);
}

void remove_tree(const std::filesystem::path& folder) {
  if (!exists(folder)) return;
  capture({.argv = {"chmod", "-R", "u+rwX", absolute(folder)}}, std::chrono::hours(1));
  remove_all(folder);
}

}  // namespace opflake::checkout
