#include <fmt/core.h>

#include "server/ci/client/bundle.hpp"
#include "server/ci/client/environment.hpp"
#include "server/ci/payload.hpp"
#include "server/cli/daemon_options.hpp"
#include "server/cli/print.hpp"
#include "storage/json/records.hpp"

namespace opflake::cli {
namespace {

class UploadCommand : public Command {
 public:
  std::vector<Option> options() override {
    return daemon_options(
        daemon_,
        {{.name = "FILE",
          .help = "Reports, logs, op cases, or folders of them; - is standard input",
          .target = &paths_,
          .required = true},
         {"--commit HASH",
          "The commit that was tested. This and the next seven default to what CI's variables, or git, say", &commit_},
         {"--branch NAME", "Its branch", &stated_["branch"]},
         {"--tag NAME", "Its tag", &stated_["tag"]},
         {"--job NAME", "The job's name; give each shard or matrix entry its own", &stated_["job"]},
         {"--run ID", "CI's id of the run", &stated_["run"]},
         {"--attempt N", "A number that is greater for each retry of the job", &stated_["attempt"]},
         {"--started TIME", "When the job began (RFC 3339); it orders commits", &stated_["started"]},
         {"--link URL", "The job's page in CI", &stated_["url"]},
         {"--cpu MODEL", "The CPU's model name, if the tests ran on another machine", &stated_["cpu"]},
         {"--vendor NAME", "The CPU's vendor", &stated_["vendor"]},
         {"--isa LEVEL", "The ISA level in effect: " + listed_names<Isa>(), &stated_["isa"]},
         {"--onednn on|off", "Whether oneDNN was used", &stated_["onednn"]},
         {"--wait SECONDS", "How long to wait for replays before printing the findings (20)", &wait_},
         {"--json", "Print one JSON object", &as_json_}});
  }

  int run() override {
    const ci::Facts query = describe_run();
    json::value run = daemon_.post("/runs", query, ci::bundle(paths_));
    const std::string id = ci::id_at(run, "/id");
    fmt::print(stderr, "opflake: stored as run {} of project {}\n", id, daemon_.project);
    if (!query.contains("commit")) fmt::print(stderr, "opflake: no gate will see it, since it has no --commit\n");

    json::array findings;
    try {
      for (ci::Poller poller{std::chrono::seconds(wait_)}; is_pending(run) && poller.pause();) {
        run = daemon_.get("/runs/" + id);
      }
      findings = findings_of(id);
    } catch (const std::runtime_error& error) {
      // The run is safe, so the job need not fail.
      fmt::print(stderr, "opflake: cannot read the findings: {}\n", error.what());
    }
    print(run, findings);
    return 0;
  }

 private:
  static constexpr std::size_t kMostPrinted = 50;

  static bool is_pending(const json::value& run) { return run.at("pending") != 0; }

  ci::Facts describe_run() {
    ci::Facts facts = stated_;
    ci::drop_empty(facts);
    ci::Surroundings found = ci::find_surroundings(commit_);
    if (daemon_.project.empty()) daemon_.project = found.project;
    facts.merge(found.facts);
    if (!facts.contains("cpu")) facts.merge(ci::this_machine());
    return facts;
  }

  json::array findings_of(const std::string& run) const {
    json::array findings;
    ci::Facts query{{"run", run}, {"limit", std::to_string(as_json_ ? 200 : kMostPrinted)}};
    do {
      const json::value page = daemon_.get("/findings", query);
      for (const json::value& finding : ci::list_at(page, "/items")) findings.push_back(finding);
      query["cursor"] = ci::text_at(page, "/next");
    } while (as_json_ && !query["cursor"].empty());
    return findings;
  }

  void print(json::value& run, const json::array& findings) const {
    if (as_json_) {
      run.as_object()["findings"] = findings;
      fmt::print("{}\n", json::print(run));
      return;
    }
    std::vector<Finding> shown;
    for (const json::value& finding : findings) {
      shown.push_back(json::decode<Finding>(finding));
      shown.back().verdict.evidence.push_back("More: " + daemon_.page("/findings/" + ci::text_at(finding, "/id")));
    }
    print_findings(json::decode<Counts>(run.at("counts")), shown, false,
                   json::decode<std::vector<RejectedFile>>(ci::list_at(run, "/rejected")));
    if (shown.size() == kMostPrinted) fmt::print("Only {} findings are shown; --json gives all.\n", kMostPrinted);
    if (is_pending(run)) fmt::print("Replays are still running, so these verdicts may change.\n");
  }

  ci::DaemonClient daemon_;
  std::vector<std::string> paths_;
  std::string commit_;
  ci::Facts stated_;
  int wait_ = 20;
  bool as_json_ = false;
};

}  // namespace

std::unique_ptr<Command> upload_command() { return std::make_unique<UploadCommand>(); }

}  // namespace opflake::cli
