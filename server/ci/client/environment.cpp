#include "server/ci/client/environment.hpp"

#include <boost/algorithm/string.hpp>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "server/ingest/machine.hpp"
#include "server/system/files.hpp"
#include "server/system/process.hpp"
#include "storage/model/errors.hpp"
#include "storage/model/words.hpp"

namespace opflake::ci {
namespace {

std::string ask_git(std::vector<std::string> arguments) try {
  arguments.insert(arguments.begin(), "git");
  const Captured answer = capture({.argv = std::move(arguments)}, std::chrono::seconds(10));
  return answer.exit.status == 0 ? boost::trim_copy(answer.out) : "";
} catch (const InputError&) {
  return "";  // git is not installed
}

std::string from_environment(const char* name) {
  const std::string_view wanted = name;
  if (!wanted.ends_with('*')) {
    const char* value = std::getenv(name);
    return value ? value : "";
  }
  std::vector<std::string_view> values;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with(wanted.substr(0, wanted.size() - 1))) values.push_back(text.substr(text.find('=') + 1));
  }
  return values.size() == 1 ? std::string(values.front()) : "";
}

json::value github_event() try {
  const std::string file = from_environment("GITHUB_EVENT_PATH");
  return file.empty() ? json::value() : json::parse(read_file(file));
} catch (const InputError&) {
  return {};  // as in a container that has the job's variables and not its files
}

// From the commit's own text, since git hides the parents that a shallow clone lacks.
std::vector<std::string> parents_of(const std::string& commit) {
  constexpr std::string_view kParent = "parent ";
  std::istringstream text(ask_git({"cat-file", "commit", commit}));
  std::vector<std::string> parents;
  for (std::string line; std::getline(text, line) && !line.empty();) {
    if (line.starts_with(kParent)) parents.push_back(line.substr(kParent.size()));
  }
  return parents;
}

// Only a hash: another name of a commit, such as a Perforce change, may be a branch's to git.
std::string known_hash(const std::string& commit) {
  const std::string full = commit_named(commit);
  return boost::istarts_with(full, commit) ? full : "";
}

}  // namespace

std::string commit_named(const std::string& name) {
  return name.empty() ? "" : ask_git({"rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}"});
}

Facts ancestry_of(const std::string& commit) {
  const std::string hash = known_hash(commit);
  if (hash.empty()) return {};
  // Enough to reach the last commit that was tested, after a push of many.
  const std::string ancestors = ask_git({"rev-list", "--first-parent", "--skip=1", "--max-count=40", hash});
  Facts facts{{"parents", boost::join(parents_of(hash), ",")},
              {"ancestors", boost::replace_all_copy(ancestors, "\n", ",")}};
  drop_empty(facts);
  return facts;
}

std::optional<Time> commit_time(const std::string& commit) {
  const std::string hash = known_hash(commit);
  const auto seconds = whole_number(hash.empty() ? "" : ask_git({"log", "-1", "--format=%ct", hash}));
  return seconds ? std::optional(Time{*seconds * 1000}) : std::nullopt;
}

CiEnvironment find_environment(const std::string& commit) {
  CiEnvironment found = read_ci(from_environment, github_event());
  Facts& facts = found.facts;
  if (!commit.empty() && commit != "HEAD") {
    // What CI says of its own commit's pull request is not true of another commit.
    if (!boost::istarts_with(facts["commit"], commit)) found.base.clear();
    facts["commit"] = commit;
  }
  const bool has_ref = facts.contains("branch") || facts.contains("tag");
  if (facts.contains("commit") && has_ref) return found;
  const std::string head = commit_named("HEAD");
  // The checkout's branch says nothing of another commit.
  if (facts.try_emplace("commit", head).first->second == head && !has_ref) {
    facts["branch"] = ask_git({"symbolic-ref", "--short", "--quiet", "HEAD"});
  }
  drop_empty(facts);
  return found;
}

Facts this_machine(std::span<const std::string> command) {
  std::string text = read_file("/proc/cpuinfo");
  text.resize(std::min(text.size(), text.find("\n\n")));  // the first processor
  std::vector<std::string_view> variables;
  for (char** entry = environ; *entry; ++entry) variables.emplace_back(*entry);
  std::ranges::sort(variables);  // the order of several caps must not depend on the shell
  variables.insert(variables.end(), command.begin(), command.end());
  for (const std::string_view variable : variables) {
    // Only the switches that the reader knows have any effect, and no other variable is sent.
    if (variable.size() < 100 && variable.find_first_of(" \n") == std::string_view::npos) {
      text.append("\nexport ").append(variable);
    }
  }
  const Machine machine = ingest::read_machine(text + "\n");
  Facts facts{{"cpu", machine.cpu}, {"vendor", machine.vendor}, {"cap", machine.cap}};
  if (machine.isa) facts["isa"] = name_of(*machine.isa);
  if (machine.onednn) facts["onednn"] = *machine.onednn ? "on" : "off";
  drop_empty(facts);
  return facts;
}

}  // namespace opflake::ci
