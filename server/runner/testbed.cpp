#include "server/runner/testbed.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

#include "server/checkout/worktree.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/runner/mirror.hpp"
#include "storage/model/errors.hpp"

namespace opflake::runner {
namespace {

namespace fs = std::filesystem;

constexpr int kSecondsToInspect = 120;

checkout::CommandLauncher run_in(const Sandbox& sandbox, ProcessLimits limits) {
  return [&sandbox, limits](Launch launch) { return sandbox.run(std::move(launch), limits); };
}

// The folder itself if it is in no checkout.
fs::path top_of_checkout(const fs::path& folder) {
  for (fs::path top = folder; top.has_relative_path(); top = top.parent_path()) {
    if (exists(top / ".git")) return top;
  }
  return folder;
}

}  // namespace

Testbed::Testbed(const Runner& runner, const RunnerHost& site, const std::string& commit, const std::stop_token& stop)
    : runner_(runner), sandbox_(runner, site, stop) {
  runner.builds_commits() ? use_own_build(site, commit, stop) : use_fixed_checkout(site, commit, stop);
}

void Testbed::use_fixed_checkout(const RunnerHost& site, const std::string& commit, const std::stop_token& stop) {
  folder_ = fs::canonical(runner_.folder);
  const fs::path top = top_of_checkout(folder_);
  create_directories(home_of(site));
  sandbox_.set_default("HOME", sandbox_.share(home_of(site), Sandbox::Access::write, "/opflake/home"));
  sandbox_.share(top, Sandbox::Access::write);
  // Commands and editable installs may name it as the configuration does, through a link.
  if (fs::absolute(runner_.folder).lexically_normal() != folder_)
    sandbox_.share(runner_.folder, Sandbox::Access::write);
  sandbox_.hide(top / ".git");  // its configuration may hold credentials

  // git runs programs that a repository's configuration names, and tests can write to the checkout.
  inspection_.emplace(runner_, site, stop);
  inspection_->cut_network();
  inspection_->share(top, Sandbox::Access::read);
  const checkout::Git outside(top, [](Launch launch) { return capture(std::move(launch), std::chrono::minutes(2)); });
  if (const auto shared = outside.attempt({"rev-parse", "--path-format=absolute", "--git-common-dir"}))
    inspection_->share(*shared, Sandbox::Access::read);

  const std::string present = contents().commit;
  if (!present.empty() && !commit.empty() && !boost::istarts_with(present, commit)) {
    throw InputError(
        fmt::format("the runner's fixed checkout is at commit {:.12}, not at {:.12}, which failed; give "
                    "the runner a repository to have each commit built",
                    present, commit));
  }
}

void Testbed::use_own_build(const RunnerHost& site, const std::string& commit, const std::stop_token& stop) {
  const Mirror mirror(runner_, site, stop);
  built_commit_ = mirror.listed_commit(commit);
  worktree_.emplace(runner_, site, built_commit_, stop);
  create_directories(home_of(site));
  // Every worktree has the same path, so that what a compiler cache keeps of one serves all.
  folder_ = sandbox_.share(worktree_->files(), Sandbox::Access::write, "/opflake/source");
  sandbox_.set_default("HOME", sandbox_.share(home_of(site), Sandbox::Access::write, "/opflake/home"));
  sandbox_.set_default(checkout::kNoPythonCache, "1");
  const fs::path source = sandbox_.share(mirror.folder(), Sandbox::Access::read, "/opflake/mirror");

  // git runs inside too, since earlier builds could write to the worktree's own configuration.
  const checkout::CommandLauncher run = run_in(sandbox_, {runner_.build_time_limit_seconds, runner_.memory_limit_mb});
  build_problem_ = worktree_->build_once([&] {
    checkout::check_out(built_commit_, source, folder_, run);
    return checkout::build(runner_.build, folder_, run);
  });
}

Testbed::CheckedOut Testbed::contents() const {
  if (!inspection_) return {built_commit_};
  const checkout::Git git(folder_, run_in(*inspection_, {kSecondsToInspect}));
  // Running the tests leaves these caches behind.
  const auto changes = git.attempt({"status", "--porcelain", "--untracked-files=all", "--", ":/",
                                    ":(top,exclude)*__pycache__/*", ":(top,exclude)*.pytest_cache/*"});
  const std::string commit = git.attempt({"rev-parse", "HEAD"}).value_or("");
  return {commit, !commit.empty() && changes != ""};
}

std::string Testbed::run_opflake(std::vector<std::string> words) const {
  words.insert(words.begin(), install_root() / "bin/opflake");
  words.insert(words.end(),
               {"--with-parent", fmt::format("--timeout={}", std::max(runner_.time_limit_seconds / 4, 1))});
  if (!runner_.kind.empty()) words.push_back("--runner=" + runner_.kind);
  words.emplace_back("--");
  words.insert(words.end(), runner_.command.begin(), runner_.command.end());
  Captured ran = sandbox_.run({.argv = std::move(words), .directory = folder_},
                              {runner_.time_limit_seconds, runner_.memory_limit_mb});
  if (ran.exit.status == 0) return std::move(ran.out);
  std::string said = ingest::valid_utf8(ran.err.substr(0, 2000));
  said.erase(said.find_last_not_of('\n') + 1);
  throw InputError(said.empty() ? fmt::format("opflake ended with status {}", ran.exit.status) : said);
}

}  // namespace opflake::runner
