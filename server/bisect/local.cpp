#include "server/bisect/local.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "server/bisect/journal.hpp"
#include "server/bisect/step.hpp"
#include "server/bisect/user_files.hpp"
#include "server/checkout/lock.hpp"
#include "server/checkout/worktree.hpp"
#include "server/rerun/workspace.hpp"
#include "server/system/cache.hpp"
#include "server/system/digest.hpp"
#include "server/system/files.hpp"
#include "storage/model/errors.hpp"

namespace opflake::bisect {
namespace {

namespace fs = std::filesystem;

checkout::CommandLauncher run_for(std::chrono::seconds timeout) {
  return [timeout](Launch launch) { return capture(std::move(launch), timeout); };
}

std::string commit_for(const checkout::Git& git, std::string_view option, const std::string& name) {
  const std::optional<std::string> hash = git.commit_named(name);
  if (!hash) throw InputError(fmt::format("{}: this repository has no commit \"{}\"", option, name));
  return *hash;
}

fs::path folder_for(const LocalBisection& asked, const SearchSpace& space) {
  const std::string identity =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", fs::current_path().string(), space.good, space.bad, asked.build,
                  asked.kind ? name_of(*asked.kind) : "", fmt::join(asked.suite.command, "\n"));
  const fs::path cache = cache_folder("bisect");
  if (cache.empty()) throw InputError("set HOME or XDG_CACHE_HOME, under which the commits are built");
  return fs::absolute(cache) / hex_of(sha256(identity)).substr(0, 16);
}

std::string account_of(const BisectStep& step, const BisectStepResult& result) {
  if (!result.problem.empty()) return "skipped: " + result.problem.substr(0, result.problem.find('\n'));
  if (result.results.empty()) return "the test is not there";
  const auto failed =
      std::ranges::find_if(result.results, [](const TestResult& seen) { return !seen.failure.empty(); });
  if (failed == result.results.end()) return fmt::format("passed {} run{}", result.runs, result.runs == 1 ? "" : "s");
  return fmt::format("failed in run {}, as {}", result.runs, step.runs[failed->run].cpu);
}

/// The copy of the user's checkout in which commits are built and tested.
class BisectedCopy {
 public:
  BisectedCopy(LocalBisection& asked, const checkout::Git& git, const fs::path& tree)
      : asked_(asked),
        source_(git({"rev-parse", "--path-format=absolute", "--git-common-dir"})),
        tree_(tree),
        building_(tree.parent_path() / "building"),
        files_(git, git({"rev-parse", "--show-toplevel"}), tree) {
    asked.build = files_.adopt(asked.build);
    for (std::string& word : asked.suite.command) word = files_.adopt(word);
    for (const char* variable : {"PATH", "PYTHONPATH", "LD_LIBRARY_PATH"}) {
      if (const char* value = std::getenv(variable)) ::setenv(variable, files_.adopt(value).c_str(), 1);
    }
    // Set inside a hook, these would turn the copy's git commands on the user's checkout.
    for (const std::string& variable : checkout::split_at(git({"rev-parse", "--local-env-vars"}), '\n'))
      ::unsetenv(variable.c_str());
    ::setenv("PWD", files_.folder().c_str(), 1);
    ::setenv(checkout::kNoPythonCache, "1", 1);
    ::setenv("OPFLAKE_BISECTED_CHECKOUT", files_.checkout().c_str(), 1);
    ::setenv("OPFLAKE_BISECTED_COPY", tree_.c_str(), 1);
    if (exists(building_)) checkout::remove_tree(tree_);
    create_directories(tree_);
  }

  BisectStepResult take(const BisectStep& step) {
    const Deadline start = after({});
    append_to_file(building_, "");
    const std::optional<std::string> problem = prepare(step.commit);
    rerun::wait_if_ending();
    remove(building_);
    BisectStepResult result =
        problem ? BisectStepResult{.problem = *problem} : run_step(step, asked_.suite, asked_.kind);
    result.seconds = std::chrono::duration<double>(after({}) - start).count();
    return result;
  }

 private:
  std::optional<std::string> prepare(const std::string& commit) try {
    if (std::exchange(built_, "") != commit) {
      fs::current_path(tree_);
      checkout::check_out(commit, source_, tree_, run_for(asked_.build_timeout));
      files_.bring_along();
      create_directories(files_.folder());
      if (auto problem = checkout::build(asked_.build, files_.folder(), run_for(asked_.build_timeout))) return problem;
      fs::current_path(files_.folder());
    }
    built_ = commit;
    return std::nullopt;
  } catch (const InputError& error) {
    return error.what();
  }

  const LocalBisection& asked_;
  fs::path source_, tree_;
  fs::path building_;  // exists during a build, which may leave half-written files if it is interrupted
  UserFiles files_;
  std::string built_;
};

}  // namespace

Conclusion bisect_here(LocalBisection asked) {
  const checkout::Git git(fs::current_path(), run_for(std::chrono::minutes(10)));
  if (git.attempt({"rev-parse", "--is-inside-work-tree"}) != "true") throw InputError("run this inside a git checkout");
  SearchSpace space{commit_for(git, "--good", asked.good), commit_for(git, "--bad", asked.bad)};
  space.commits = git.commits_between(space.good, space.bad);
  for (const rerun::Cpu& row : asked.suite.cpus) {
    if (row.method) space.cpus.push_back(row.profile);
  }

  const fs::path folder = folder_for(asked, space), journal_file = folder / "journal";
  const Descriptor held = checkout::try_lock(folder);
  if (!held) throw InputError("the same bisection is running already");
  if (asked.afresh) remove(journal_file);
  append_to_file(journal_file, "");
  const Journal journal(read_file(journal_file));
  asked.progress(fmt::format("Searching {} commits, in {}", space.commits.size(), folder.string()));
  if (journal.size() > 0) asked.progress(fmt::format("Resuming after {} steps", journal.size()));

  BisectedCopy copy(asked, git, folder / "tree");
  Conclusion conclusion = find_first_bad(space, asked.goal, [&](const BisectStep& step) {
    if (std::optional<BisectStepResult> known = journal.result_of(step)) return *known;
    BisectStepResult result = copy.take(step);
    rerun::wait_if_ending();  // what a signal cut short is no result
    append_to_file(journal_file, Journal::line_of(step, result));
    asked.progress(fmt::format("{:3}  {:.12}  {}", step.number, step.commit, account_of(step, result)));
    return result;
  });
  fs::current_path("/");
  // With a higher limit, one that ran out of runs can go on.
  checkout::remove_tree(conclusion.ran_out ? folder / "tree" : folder);
  return conclusion;
}

}  // namespace opflake::bisect
