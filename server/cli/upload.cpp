#include <fmt/format.h>

#include "server/ci/client/bundle.hpp"
#include "server/ci/client/saved_run.hpp"
#include "server/ci/client/stale.hpp"
#include "server/cli/command.hpp"
#include "server/cli/run_sender.hpp"
#include "storage/model/errors.hpp"

namespace opflake::cli {
namespace {

class UploadCommand : public Command {
 public:
  std::vector<Option> options() override {
    return sender_.options(
        {{.name = "FILE",
          .help = "Reports, logs, op cases, or folders of them; - is standard input",
          .target = &paths_,
          .required = true},
         {"--status N", "The exit status of the command that ran the tests", &status_},
         {"--saved", "Send the runs that opflake run --save left in these folders; it needs --commit", &saved_}});
  }

  int run() override {
    ci::CiEnvironment job = sender_.describe();
    if (saved_) return send_saved();
    if (status_) job.facts["status"] = std::to_string(*status_);
    std::vector<std::filesystem::path> files;
    std::string body;
    try {
      files = fresh_files(job);
      body = ci::bundle(ci::read_files(files));
    } catch (const InputError& error) {
      // At a person's prompt, a mistyped path must not hold up the commit that happens to be checked out.
      if (job.facts.contains("job") || sender_.stated().contains("commit"))
        sender_.report_missing(job.facts, error.what());
      throw;
    }
    ci::note_as_sent(files, job);
    sender_.print_findings_of(sender_.send(job.facts, body));
    return 0;
  }

 private:
  std::vector<std::filesystem::path> fresh_files(const ci::CiEnvironment& job) const {
    std::vector<std::filesystem::path> files = ci::files_named_by(paths_);
    const std::vector<std::filesystem::path> stale = ci::drop_stale(files, job);
    if (files.empty())
      throw InputError(fmt::format("{} is older than this job, and no report is newer", stale.front().string()));
    for (const auto& file : stale)
      fmt::print(stderr, "opflake: {} is older than this job, so it is left out\n", file.string());
    return files;
  }

  // This job's own variables describe another commit.
  int send_saved() {
    const ci::Facts stated = sender_.stated();
    if (!stated.contains("commit"))
      throw InputError("--saved needs --commit: a saved run is not trusted to name its own");
    int sent = 0;
    std::string refusal;
    for (const auto& file : ci::files_named_by(paths_)) {
      ci::Facts facts = stated;
      try {
        std::optional<ci::SavedRun> saved = ci::read_saved_run(file);
        if (!saved) continue;
        ++sent;
        facts.merge(saved->facts);
        sender_.print_findings_of(sender_.send(facts, saved->body));
      } catch (const InputError& error) {
        refusal = fmt::format("{}: {}", file.string(), error.what());
        sender_.report_missing(facts, refusal);
      }
    }
    if (!refusal.empty()) throw InputError(refusal);
    if (sent == 0) throw InputError("none of these files is a saved run");
    return 0;
  }

  RunSender sender_;
  std::vector<std::string> paths_;
  std::optional<int> status_;
  bool saved_ = false;
};

}  // namespace

std::unique_ptr<Command> upload_command() { return std::make_unique<UploadCommand>(); }

}  // namespace opflake::cli
