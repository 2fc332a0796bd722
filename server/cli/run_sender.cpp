#include "server/cli/run_sender.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <ranges>

#include "server/ci/client/environment.hpp"
#include "server/ci/payload.hpp"
#include "server/cli/daemon_options.hpp"
#include "server/cli/print.hpp"
#include "storage/json/records.hpp"
#include "storage/model/errors.hpp"
#include "storage/secrets/own_secrets.hpp"

namespace opflake::cli {
namespace {

constexpr std::size_t kMostFindingsPrinted = 50;

bool is_pending(const json::value& run) { return run.at("pending") != 0; }

}  // namespace

std::vector<Option> RunSender::options(std::vector<Option> own) {
  const std::vector<Option> shared = daemon_options(
      daemon_, {{"--commit HASH",
                 "The commit that was tested. This and the next eight default to what CI's variables, or git, say",
                 &stated_["commit"]},
                {"--branch NAME", "Its branch", &stated_["branch"]},
                {"--tag NAME", "Its tag", &stated_["tag"]},
                {"--workflow NAME", "The workflow that holds the job", &stated_["workflow"]},
                {"--job NAME", "The job's name", &stated_["job"]},
                {"--run ID", "CI's id of the run", &stated_["run"]},
                {"--attempt N", "A number that is greater for each retry of the job", &stated_["attempt"]},
                {"--started TIME", "When the job began (RFC 3339)", &stated_["started"]},
                {"--link URL", "The job's page in CI", &stated_["url"]},
                {"--variant NAME", "Which leg of the job's matrix this is", &stated_["variant"]},
                {"--selects", "The job chooses its tests by the change, so that their number may fall", &selects_},
                {"--occasional", "The job does not run for every commit, so that no commit waits for it", &occasional_},
                {"--cpu MODEL", "The CPU's model name, if the tests ran on another machine", &stated_["cpu"]},
                {"--vendor NAME", "The CPU's vendor", &stated_["vendor"]},
                {"--isa LEVEL", "The ISA level in effect: " + listed_names<Isa>(), &stated_["isa"]},
                {"--onednn on|off", "Whether oneDNN was used", &stated_["onednn"]},
                {"--wait SECONDS", "How long to wait for replays before printing the findings (20)", &wait_},
                {"--json", "Print one JSON object", &as_json_}});
  own.insert(own.end(), shared.begin(), shared.end());
  return own;
}

ci::Facts RunSender::stated() {
  ci::Facts facts = stated_;
  if (selects_) facts["selects"] = "on";
  if (occasional_) facts["occasional"] = "on";
  ci::drop_empty(facts);
  return facts;
}

ci::CiEnvironment RunSender::describe(std::span<const std::string> command) {
  ci::CiEnvironment found = ci::find_environment(stated_["commit"]);
  if (daemon_.project.empty()) daemon_.project = found.project;
  ci::Facts facts = stated();
  facts.erase("commit");
  facts.merge(found.facts);
  if (facts.contains("commit")) facts.merge(ci::ancestry_of(facts["commit"]));
  if (!facts.contains("cpu")) facts.merge(ci::this_machine(command));
  found.facts = std::move(facts);
  return found;
}

json::value RunSender::send(const ci::Facts& facts, std::string_view body) const {
  json::value run = daemon_.post("/runs", facts, body);
  fmt::print(stderr, "opflake: stored as run {} of project {}\n", ci::id_at(run, "/id"), daemon_.project);
  if (!facts.contains("commit")) fmt::print(stderr, "opflake: no gate will see it, since it has no --commit\n");
  return run;
}

void RunSender::send_margins(const json::value& run, const Margins& margins) const try {
  const OwnSecrets secrets(environ);
  std::vector<std::pair<double, std::string>> ranked;
  for (const auto& [test, margin] : margins) {
    std::string name = test;
    secrets.mask(name);
    if (margin >= kLeastKeptMargin) ranked.emplace_back(std::min(margin, 1.0), std::move(name));
  }
  std::ranges::sort(ranked, std::greater());
  json::object sent;
  for (const auto& [margin, test] : ranked | std::views::take(kMostMarginsOfARun)) sent[test] = margin;
  if (!sent.empty()) daemon_.post(fmt::format("/runs/{}/margins", ci::id_at(run, "/id")), {}, json::print(sent));
} catch (const std::runtime_error& error) {
  fmt::print(stderr, "opflake: the passing tests' margins were not stored: {}\n", error.what());
}

void RunSender::report_missing(ci::Facts facts, std::string_view cause) const try {
  facts["missing"] = ci::as_label(cause);
  daemon_.post("/runs", facts, "");
} catch (const InputError&) {
  return;  // the daemon answers as it does to any report that it refuses
}

void RunSender::print_findings_of(json::value run, bool patiently) const {
  const std::string id = ci::id_at(run, "/id");
  json::array findings;
  try {
    for (ci::Poller poller{std::chrono::seconds(patiently ? wait_ : 0)}; is_pending(run) && poller.pause();)
      run = daemon_.get("/runs/" + id);
    findings = findings_of(id);
  } catch (const std::runtime_error& error) {
    // The run is safe, so the job need not fail.
    fmt::print(stderr, "opflake: cannot read the findings: {}\n", error.what());
  }
  if (as_json_) {
    run.as_object()["findings"] = std::move(findings);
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
  if (shown.size() == kMostFindingsPrinted)
    fmt::print("Only {} findings are shown; --json gives all.\n", kMostFindingsPrinted);
  if (is_pending(run)) fmt::print("Replays are still running, so these verdicts may change.\n");
}

json::array RunSender::findings_of(const std::string& run) const {
  json::array findings;
  ci::Facts query{{"run", run}, {"limit", std::to_string(as_json_ ? 200 : kMostFindingsPrinted)}};
  do {
    const json::value page = daemon_.get("/findings", query);
    for (const json::value& finding : ci::list_at(page, "/items")) findings.push_back(finding);
    query["cursor"] = ci::text_at(page, "/next");
  } while (as_json_ && !query["cursor"].empty());
  return findings;
}

}  // namespace opflake::cli
