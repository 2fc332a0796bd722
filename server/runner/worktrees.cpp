#include "server/runner/worktrees.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "server/checkout/lock.hpp"
#include "server/checkout/worktree.hpp"
#include "server/system/background.hpp"
#include "server/system/digest.hpp"
#include "server/system/files.hpp"
#include "storage/model/errors.hpp"

namespace opflake::runner {
namespace {

namespace fs = std::filesystem;

// Beside its `files`, a worktree's folder has these. `commit` says what it is for, and is written at each use.
// `outcome` is there once the build has ended, and is empty if it succeeded.
constexpr const char* kCommitFile = "commit";
constexpr const char* kOutcomeFile = "outcome";

constexpr std::size_t kKeptWarm = 3;  // the newest and the oldest commit in the queue take turns, beside a bisection
constexpr std::chrono::minutes kFailureStandsFor{30};  // its cause may have been this host's

// Those that have been idle longest come first.
std::vector<fs::path> worktrees_in(const fs::path& builds) {
  std::vector<fs::path> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(builds / "worktrees")) {
    if (exists(entry.path() / kCommitFile)) folders.push_back(entry.path());
  }
  std::ranges::sort(folders, {}, [](const fs::path& folder) { return last_write_time(folder / kCommitFile); });
  return folders;
}

std::int64_t megabytes_in(const fs::path& folder) {
  return std::atoll(capture({.argv = {"du", "-sm", folder}}, std::chrono::hours(1)).out.c_str());
}

}  // namespace

Worktree::Worktree(const Runner& runner, const RunnerHost& site, const std::string& commit, const std::stop_token& stop)
    : runner_(runner),
      builds_(absolute(site.builds)),
      wanted_(fmt::format("{} {}", commit,
                          hex_of(sha256(fmt::format("{}\n{}", runner.build, fmt::join(runner.environment, "\n")))))) {
  for (;;) {
    if (const Descriptor choosing = checkout::lock(builds_ / "worktrees", stop); try_to_take()) break;
    sleep_for(std::chrono::milliseconds(200), stop);
    if (stop.stop_requested()) throw Unavailable("stopped");
  }
}

bool Worktree::try_to_take() {
  const std::vector<fs::path> folders = worktrees_in(builds_);
  const auto take = [&](const fs::path& folder) {
    return static_cast<bool>(held_ = checkout::try_lock(folder_ = folder));
  };
  const auto same =
      std::ranges::find(folders, wanted_, [](const fs::path& folder) { return read_file(folder / kCommitFile); });
  if (same != folders.end()) {
    if (!take(*same)) return false;
  } else if (folders.size() < kKeptWarm || std::ranges::none_of(folders, take)) {
    const auto numbered = [&](int number) { return builds_ / "worktrees" / std::to_string(number); };
    for (int number = 1; std::ranges::count(folders, numbered(number)) > 0 || !take(numbered(number));) ++number;
  }
  // A build that was cut short may have left half-written files.
  if (!exists(folder_ / kOutcomeFile)) checkout::remove_tree(files());
  if (same == folders.end()) remove(folder_ / kOutcomeFile);
  create_directories(files());
  write_file(folder_ / kCommitFile, wanted_);
  return true;
}

std::optional<std::string> Worktree::build_once(const std::function<std::optional<std::string>()>& build) {
  const fs::path outcome = folder_ / kOutcomeFile;
  if (exists(outcome)) {
    if (is_empty(outcome)) return std::nullopt;
    if (fs::file_time_type::clock::now() < last_write_time(outcome) + kFailureStandsFor) return read_file(outcome);
    remove(outcome);
  }
  has_built_ = true;
  std::optional<std::string> problem = build();
  write_file(outcome, problem.value_or(""));
  return problem;
}

Worktree::~Worktree() {
  try {
    if (has_built_) free_disk();
  } catch (const std::exception& error) {
    spdlog::warn("cannot free disk space in {}: {}", builds_.string(), error.what());
  }
}

// The other worktrees go first, then the caches, and this worktree last.
void Worktree::free_disk() {
  const auto fits = [&] { return megabytes_in(builds_) <= runner_.disk_limit_mb; };
  if (fits()) return;
  const Descriptor choosing = checkout::lock(builds_ / "worktrees", {});
  bool alone = true;
  for (const fs::path& folder : worktrees_in(builds_)) {
    if (folder == folder_) continue;
    const Descriptor idle = checkout::try_lock(folder);
    alone = alone && idle;
    if (idle) checkout::remove_tree(folder);
    if (fits()) return;
  }
  if (alone) checkout::remove_tree(home_of({.builds = builds_}));
  if (fits()) return;
  checkout::remove_tree(folder_);
  spdlog::warn("a build in {} does not fit disk_limit_mb, so each job builds afresh", builds_.string());
}

fs::path home_of(const RunnerHost& site) { return site.builds / "home"; }

}  // namespace opflake::runner
