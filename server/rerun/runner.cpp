#include "server/rerun/runner.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>

#include "probes/cpu/profile.hpp"
#include "server/ingest/text/clean.hpp"
#include "server/rerun/descendants.hpp"
#include "server/rerun/suite.hpp"
#include "server/system/files.hpp"
#include "storage/json/trial.hpp"

namespace opflake::rerun {
namespace {

constexpr std::size_t kMostNameBytes = 4096;

Launch scrubbed_launch(const Runner& runner, std::vector<std::string> argv) {
  Launch launch{.argv = std::move(argv), .inherit_environment = false, .directory = runner.folder};
  for (const char* name : {"PATH", "HOME", "LANG", "LC_ALL", "XDG_CACHE_HOME"}) {
    if (const char* value = std::getenv(name)) launch.environment[name] = value;
  }
  for (const std::string& entry : runner.environment) {
    launch.environment[entry.substr(0, entry.find('='))] = entry.substr(entry.find('=') + 1);
  }
  return launch;
}

std::optional<std::string> git_output(const Runner& runner, std::vector<std::string> words) try {
  words.insert(words.begin(), {"git", "--no-optional-locks"});
  const Captured ran = capture(scrubbed_launch(runner, std::move(words)), std::chrono::minutes(2), 1 << 12);
  return ran.exit.status == 0 ? std::optional(ran.out.substr(0, ran.out.find('\n'))) : std::nullopt;
} catch (const InputError&) {
  return std::nullopt;
}

JobResult checkout_of(const Runner& runner) {
  // Running the tests leaves these caches behind.
  const auto changes = git_output(runner, {"status", "--porcelain", "--untracked-files=all", "--", ":/",
                                           ":(top,exclude)*__pycache__/*", ":(top,exclude)*.pytest_cache/*"});
  const std::string commit = git_output(runner, {"rev-parse", "HEAD"}).value_or("");
  return {.commit = commit, .dirty = !commit.empty() && changes != ""};
}

std::vector<std::string> rerun_words(const Runner& runner, const std::string& test) {
  std::vector<std::string> words{install_root() / "bin/opflake",
                                 "rerun",
                                 "--json",
                                 "--quiet",
                                 "--with-parent",
                                 "--only=" + test,
                                 fmt::format("--output-kb={}", runner.output_limit_kb),
                                 fmt::format("--timeout={}", std::max(runner.time_limit_seconds / 4, 1))};
  for (const std::string& profile : runner.profiles) words.push_back("--cpu=" + profile);
  if (!runner.kind.empty()) words.push_back("--runner=" + runner.kind);
  words.emplace_back("--");
  words.insert(words.end(), runner.command.begin(), runner.command.end());
  return words;
}

// Throws LimitError or Unavailable, with nothing left running.
Exit supervise(Child& child, const Runner& runner, const std::stop_token& stop) {
  const Deadline deadline = after(std::chrono::seconds(runner.time_limit_seconds));
  for (;;) {
    if (const auto exit = child.wait_until(after(std::chrono::milliseconds(100)))) return *exit;
    const bool late = after({}) > deadline;
    if (!stop.stop_requested() && !late && memory_kb_of_tree(child.pid()) <= runner.memory_limit_mb * 1024) continue;
    // Stopped, it starts no more, and still adopts the orphans.
    child.signal(SIGSTOP);
    kill_descendants(child.pid());
    child.kill();
    if (stop.stop_requested()) throw Unavailable("the rerun was stopped");
    throw LimitError(late ? fmt::format("it passed the time limit of {} s", runner.time_limit_seconds)
                          : fmt::format("it passed the memory limit of {} MB", runner.memory_limit_mb));
  }
}

Finding rerun_one(const Runner& runner, const std::string& test, const std::stop_token& stop) {
  if (test.empty() || test.size() > kMostNameBytes || test.find('\0') != std::string::npos) {
    throw InputError("no runner lists a test of that name");
  }
  const TempDir scratch;
  const auto create = [&](const char* name) {
    return Descriptor(checked(::open((scratch.path() / name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), "open"));
  };
  const Descriptor out = create("out"), err = create("err");
  Launch launch = scrubbed_launch(runner, rerun_words(runner, test));
  launch.environment["TMPDIR"] = scratch.path();
  launch.descriptors = {{STDOUT_FILENO, out.get()}, {STDERR_FILENO, err.get()}};
  Child child(launch);
  if (const Exit exit = supervise(child, runner, stop); exit.status != 0) {
    std::string said = ingest::valid_utf8(read_file(scratch.path() / "err").substr(0, 2000));
    said.erase(said.find_last_not_of('\n') + 1);
    throw InputError(said.empty() ? fmt::format("opflake rerun ended with status {}", exit.status) : said);
  }
  const json::value report = json::parse(read_file(scratch.path() / "out"));
  if (report.at("findings").as_array().empty()) throw InputError("the runner skips it");
  return json::decode<Finding>(report.at("findings").at(0));
}

}  // namespace

void check_runner(const Runner& runner) {
  if (runner.command.empty()) throw InputError("a runner needs a command");
  if (std::error_code ignored; !std::filesystem::is_directory(runner.folder, ignored)) {
    throw InputError(fmt::format("the runner's folder \"{}\" does not exist", runner.folder));
  }
  if (std::min<std::int64_t>({runner.time_limit_seconds, runner.memory_limit_mb, runner.output_limit_kb}) < 1) {
    throw InputError("a runner's time, memory and output limits must be at least 1");
  }
  if (!runner.kind.empty() && !parse_name<RunnerKind>(runner.kind)) {
    throw InputError("a runner's kind is one of " + listed_names<RunnerKind>());
  }
  for (const std::string& entry : runner.environment) {
    if (entry.find('=') == std::string::npos) throw InputError("a runner's environment entries are NAME=VALUE");
  }
  for (const std::string& profile : runner.profiles) {
    const std::filesystem::path file = std::filesystem::path(runner.folder) / profile;
    cpu::find_profile(std::filesystem::is_regular_file(file) ? file.string() : profile);
  }
}

std::string job_request(std::string_view test, std::string_view commit) {
  return json::print(json::object{{"test", test}, {"commit", commit}});
}

std::string run_job(const Runner& runner, std::string_view request_json, const std::stop_token& stop) {
  JobResult result = checkout_of(runner);
  result.protocol = kProtocol;
  try {
    const json::value request = json::parse(request_json, "the request");
    const json::value* test = request.is_object() ? request.get_object().if_contains("test") : nullptr;
    result.finding = rerun_one(runner, test ? json::decode<std::string>(*test) : "", stop);
  } catch (const InputError& error) {
    result.problem = error.what();
  }
  const JobResult afterwards = checkout_of(runner);
  result.dirty = result.dirty || afterwards.dirty || afterwards.commit != result.commit;
  return json::to_text(result);
}

}  // namespace opflake::rerun
