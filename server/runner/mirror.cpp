#include "server/runner/mirror.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include "server/checkout/lock.hpp"
#include "server/checkout/worktree.hpp"
#include "server/runner/supervise.hpp"
#include "server/system/digest.hpp"
#include "server/system/files.hpp"
#include "storage/model/errors.hpp"

namespace opflake::runner {
namespace {

namespace fs = std::filesystem;

// With the credentials of the daemon's user. The address goes by the environment, which neither `ps` nor a file keeps.
checkout::CommandLauncher run_git(const Runner& runner, const fs::path& folder, const std::stop_token& stop) {
  std::error_code not_a_path;
  const std::string address =
      fs::exists(runner.repository, not_a_path) ? fs::absolute(runner.repository).string() : runner.repository;
  return [=, seconds = runner.build_time_limit_seconds](Launch launch) {
    launch.environment = {{"GIT_DIR", folder}, {"OPFLAKE_REPOSITORY", address}};
    // Neither a question for a password nor a silent server may hold the job.
    launch.environment.insert({{"GIT_TERMINAL_PROMPT", "0"},
                               {"SSH_ASKPASS_REQUIRE", "force"},
                               {"SSH_ASKPASS", "false"},
                               {"GIT_HTTP_LOW_SPEED_LIMIT", "1"},
                               {"GIT_HTTP_LOW_SPEED_TIME", "300"}});
    launch.argv.insert(launch.argv.begin() + 1,
                       {"--config-env=remote.source.url=OPFLAKE_REPOSITORY", "-c", "gc.autoDetach=false"});
    Captured ran = supervise(std::move(launch), {seconds}, stop);
    RE2::GlobalReplace(&ran.err, R"(://[^/\s]*@)", "://");
    return ran;
  };
}

// A git that was killed leaves these, and would refuse to run again.
void remove_stale_locks(const fs::path& folder) {
  std::vector<fs::path> stale;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == ".lock") stale.push_back(entry.path());
  }
  for (const fs::path& file : stale) remove(file);
}

}  // namespace

void check_repository(const Runner& runner) {
  const TempDir folder;
  const checkout::Git git(folder.path(), run_git(runner, folder.path(), {}));
  git({"init", "--quiet", "--bare"});
  git({"ls-remote", "source", "HEAD"});
}

Mirror::Mirror(const Runner& runner, const RunnerHost& site, const std::stop_token& stop)
    : runner_(runner), folder_(absolute(site.builds) / "mirror"), git_(folder_, run_git(runner, folder_, stop)) {
  const Descriptor held = checkout::lock(folder_, stop);
  remove_stale_locks(folder_);
  git_({"init", "--quiet", "--bare", "--template="});

  // Refs that were fetched under other settings must not make a commit count as listed.
  const std::string settings = hex_of(sha256(fmt::format("{}", fmt::join(runner.refs, "\n"))));
  const fs::path settings_file = folder_ / "listed-refs";
  if (!exists(settings_file) || read_file(settings_file) != settings) {
    remove(folder_ / "packed-refs");
    checkout::remove_tree(folder_ / "refs");
    create_directory(folder_ / "refs");
    write_file(settings_file, settings);
  }

  std::vector<std::string> words{
      "fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--update-shallow", "source"};
  for (const std::string& ref : runner.refs) words.push_back(fmt::format("+{0}:{0}", ref));
  git_(std::move(words));
}

std::string Mirror::listed_commit(const std::string& hash) const {
  if (!RE2::FullMatch(hash, "[0-9a-fA-F]{7,64}")) throw InputError("the upload gave no commit hash to build");
  // A branch may have a name that looks like a hash.
  const std::optional<std::string> commit = git_.commit_named(hash);
  if (!commit || !boost::istarts_with(*commit, hash) ||
      git_({"for-each-ref", "--count=1", "--contains", *commit}).empty()) {
    throw InputError(fmt::format("commit {:.12} is not built, since it is on none of the runner's refs ({})", hash,
                                 fmt::join(runner_.refs, ", ")));
  }
  return *commit;
}

}  // namespace opflake::runner
