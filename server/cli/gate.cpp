#include <fmt/core.h>

#include "server/ci/client/environment.hpp"
#include "server/ci/jenkins_names.hpp"
#include "server/ci/payload.hpp"
#include "server/cli/daemon_options.hpp"
#include "server/system/files.hpp"

namespace opflake::cli {
namespace {

class GateCommand : public Command {
 public:
  std::vector<Option> options() override {
    return daemon_options(
        daemon_, {{"--commit REF", "The commit, tag or branch; by default CI's commit, or git's", &commit_},
                  {"--base REF", "Set aside what fails in the same way here; by default a pull request's base", &base_},
                  {"--strict", "Use no base, even in a pull request", &strict_},
                  {"--timeout SECONDS", "How long to wait while the gate is pending (600)", &timeout_},
                  {.name = "--summary FILE",
                   .help = "A file to append the Markdown summary to",
                   .target = &summary_file_,
                   .variable = "GITHUB_STEP_SUMMARY"},
                  {"--json", "Print the gate as one JSON object instead of Markdown", &as_json_}});
  }

  // Whatever goes wrong, the gate is shut, and says so in the same way.
  int run() override {
    try {
      return decide() ? 0 : 1;
    } catch (const InputError& error) {
      throw std::runtime_error(error.what());
    }
  }

 private:
  bool decide() {
    ci::CiEnvironment found = ci::find_environment(commit_);
    if (daemon_.project.empty()) daemon_.project = found.project;
    const std::string commit = found.facts["commit"];
    if (commit.empty()) throw InputError("give --commit: neither CI's variables nor git name one");

    if (!base_.empty()) found.base = {base_, ci::local_branch(base_), ci::commit_named(base_)};
    ci::Facts query{{"commit", commit}};
    json::value gate = strict_ || found.base.empty() ? daemon_.get("/gate", query) : ask_with_base(query, found.base);
    gate = await(query, std::move(gate));
    query["format"] = "markdown";
    const std::string decision = ci::text_at(gate, "/decision");
    const std::string summary = ci::printable(daemon_.get_text("/gate", query));
    fmt::print("{}\n", as_json_ ? json::print(gate) : summary);
    if (!summary_file_.empty()) append_to_file(summary_file_, summary + "\n");
    fmt::print(stderr, "opflake: {}: {}\n",
               decision == "pending" ? fmt::format("still pending after {} s", timeout_) : ci::printable(decision),
               daemon_.page("/release?commit=" + http::escape(commit) +
                            (query["base"].empty() ? "" : "&base=" + http::escape(query["base"]))));
    return decision == "pass";
  }

  // Sets the base to the first of its names that has a run. One that CI never tested gives way to its branch.
  json::value ask_with_base(ci::Facts& query, const std::vector<std::string>& names) const {
    for (const std::string& name : names) {
      query["base"] = name;
      if (json::value gate = daemon_.get("/gate", query); !gate.at("base").is_null()) return gate;
    }
    fmt::print(stderr, "opflake: the base {} has no run, so no failure is set aside\n", ci::printable(names.front()));
    query["base"] = names.front();
    return daemon_.get("/gate", query);
  }

  json::value await(const ci::Facts& query, json::value gate) const {
    std::string announced;
    for (ci::Poller poller{std::chrono::seconds(timeout_)};; gate = daemon_.get("/gate", query)) {
      if (ci::text_at(gate, "/decision") != "pending") return gate;
      const std::string waiting = ci::printable(ci::text_at(gate, "/waiting/0"));
      if (std::exchange(announced, waiting) != waiting) fmt::print(stderr, "opflake: waiting. {}\n", waiting);
      if (!poller.pause()) return gate;
    }
  }

  ci::DaemonClient daemon_;
  std::string commit_;
  std::string base_;
  bool strict_ = false;
  int timeout_ = 600;
  std::string summary_file_;
  bool as_json_ = false;
};

}  // namespace

std::unique_ptr<Command> gate_command() { return std::make_unique<GateCommand>(); }

}  // namespace opflake::cli
