#include "server/ci/client/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "server/ingest/upload.hpp"
#include "server/system/files.hpp"
#include "server/system/process.hpp"
#include "storage/model/errors.hpp"

namespace opflake::ci {
namespace {

std::string ask_git(std::vector<std::string> arguments) try {
  arguments.insert(arguments.begin(), "git");
  const Captured answer = capture({.argv = std::move(arguments)}, std::chrono::seconds(10));
  return answer.exit.status == 0 ? answer.out.substr(0, answer.out.find('\n')) : "";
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

}  // namespace

Surroundings find_surroundings(const std::string& commit) {
  Surroundings found = read_ci(from_environment);
  Facts& facts = found.facts;
  const bool has_ref = facts.contains("branch") || facts.contains("tag");
  if (!commit.empty() && commit != "HEAD") facts["commit"] = commit;
  if (facts.contains("commit") && has_ref) return found;
  const std::string head = ask_git({"rev-parse", "--verify", "--quiet", "HEAD"});
  // The checkout's branch says nothing of another commit.
  if (facts.try_emplace("commit", head).first->second == head && !has_ref) {
    facts["branch"] = ask_git({"symbolic-ref", "--short", "--quiet", "HEAD"});
  }
  drop_empty(facts);
  return found;
}

Facts this_machine() {
  std::string text = read_file("/proc/cpuinfo");
  text.resize(std::min(text.size(), text.find("\n\n")));  // the first processor
  for (char** entry = environ; *entry; ++entry) {
    // Only the switches that the reader knows have any effect, and no variable is sent.
    const std::string_view variable = *entry;
    if (variable.size() < 100 && variable.find_first_of(" \n") == std::string_view::npos) {
      text.append("\nexport ").append(variable);
    }
  }
  const Machine machine = ingest::read_machine(text + "\n");
  Facts facts{{"cpu", machine.cpu}, {"vendor", machine.vendor}};
  if (machine.isa) facts["isa"] = name_of(*machine.isa);
  if (machine.onednn) facts["onednn"] = *machine.onednn ? "on" : "off";
  drop_empty(facts);
  return facts;
}

}  // namespace opflake::ci
