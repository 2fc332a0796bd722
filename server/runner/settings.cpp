#include "server/runner/settings.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "probes/cpu/profile.hpp"
#include "server/rerun/suite.hpp"
#include "storage/model/errors.hpp"

namespace opflake::runner {
namespace {

void check_source(const Runner& runner) {
  if (runner.builds_commits() == !runner.folder.empty())
    throw InputError("a runner needs either a repository, whose commits it builds, or the folder of a fixed checkout");
  if (!runner.builds_commits()) {
    if (!runner.build.empty()) throw InputError("a runner's build needs a repository; a fixed folder is never built");
    if (std::error_code ignored; !std::filesystem::is_directory(runner.folder, ignored))
      throw InputError(fmt::format("the runner's folder \"{}\" does not exist", runner.folder));
  }
  if (runner.refs.empty()) throw InputError("a runner's refs must not be empty");
  for (const std::string& ref : runner.refs) {
    if (!RE2::FullMatch(ref, R"(refs/[^\s:*^~?\[\\]*\*?[^\s:*^~?\[\\]*)"))
      throw InputError(fmt::format("a runner's refs are full names such as refs/heads/*, not \"{}\"", ref));
  }
}

}  // namespace

void check_runner(const Runner& runner) {
  if (runner.command.empty()) throw InputError("a runner needs a command");
  check_source(runner);
  if (std::min<std::int64_t>({runner.build_time_limit_seconds, runner.time_limit_seconds, runner.memory_limit_mb,
                              runner.disk_limit_mb, runner.output_limit_kb}) < 1) {
    throw InputError("a runner's time, memory, disk and output limits must be at least 1");
  }
  if (!runner.kind.empty() && !parse_name<rerun::RunnerKind>(runner.kind))
    throw InputError("a runner's kind is one of " + listed_names<rerun::RunnerKind>());
  for (const std::string& entry : runner.environment) {
    if (entry.find('=') == std::string::npos) throw InputError("a runner's environment entries are NAME=VALUE");
  }
  for (const std::string& path : runner.readable) {
    if (!path.starts_with('/'))
      throw InputError(fmt::format("a runner's readable paths are absolute, not \"{}\"", path));
  }
  for (const std::string& profile : runner.profiles) {
    const std::filesystem::path file = std::filesystem::path(runner.folder) / profile;
    const bool is_in_folder = !runner.folder.empty() && is_regular_file(file);
    cpu::find_profile(is_in_folder ? file.string() : profile);
  }
}

}  // namespace opflake::runner
