#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <utility>

#include "server/assess/assess.hpp"
#include "server/assess/captured.hpp"
#include "server/ci/client/bundle.hpp"
#include "server/cli/command.hpp"
#include "server/cli/print.hpp"
#include "server/ingest/report_builder.hpp"
#include "server/ingest/upload.hpp"
#include "server/replay/pool.hpp"
#include "server/system/files.hpp"
#include "storage/json/replay.hpp"
#include "storage/model/errors.hpp"

namespace opflake::cli {
namespace {

Report read_checked(const std::string& file) {
  std::error_code unreadable;  // reading it will say why
  std::string bytes = std::filesystem::is_directory(file, unreadable)
                          ? ci::bundle(ci::read_files(ci::files_named_by({&file, 1})))
                          : read_file(file);
  try {
    Report report = ingest::read_upload(std::move(bytes));
    set_aside_unrunnable(report);
    return report;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file, error.what()));
  }
}

class AnalyzeCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {{"FILE", "Reports, logs or op cases, or folders or archives of them; - is standard input", &files_, true},
            {"--json", "Print one JSON object", &as_json_},
            {"--no-surrogates", "Judge logs from their text alone, without replaying the ops that they name",
             &no_surrogates_}};
  }

  int run() override {
    Report report = read_files();
    join_captured_cases(report);
    std::vector<Finding> findings;
    findings.reserve(report.failures.size());
    for (const Failure& failure : report.failures) {
      findings.push_back(judge(failure));
      if (!failure.opcase.empty() && findings.back().verdict.class_ != Class::stable) ++report.counts.failed;
    }
    print_findings(report.counts, findings, as_json_, report.rejected);
    return 0;
  }

 private:
  Report read_files() const {
    if (files_.size() == 1) return read_checked(files_.front());
    ingest::ReportBuilder results;
    for (const std::string& file : files_) results.merge(read_checked(file));
    return results.finish();
  }

  Finding judge(const Failure& failure) {
    const bool surrogate = failure.opcase.empty() && failure.captured.empty();
    return assess(failure, [&](const std::string& request) { return replay_of(request, surrogate); }).finding;
  }

  const Replay* replay_of(const std::string& request, bool surrogate) {
    if (surrogate && no_surrogates_) return nullptr;
    const auto [replay, is_new] = replays_.try_emplace(request);
    try {
      if (!pool_) pool_.emplace();
      if (is_new) replay->second = pool_->run(json::from_text<ReplayRequest>(request));
    } catch (const std::runtime_error& error) {
      // A log's verdict stands without its surrogate.
      if (!surrogate) throw;
      if (!std::exchange(warned_, true))
        fmt::print(stderr, "opflake: a surrogate was not replayed: {}\n", error.what());
    }
    return replay->second ? &*replay->second : nullptr;
  }

  std::vector<std::string> files_;
  bool as_json_ = false;
  bool no_surrogates_ = false;
  bool warned_ = false;
  std::optional<replay::Pool> pool_;
  std::map<std::string, std::optional<Replay>> replays_;
};

}  // namespace

std::unique_ptr<Command> analyze_command() { return std::make_unique<AnalyzeCommand>(); }

}  // namespace opflake::cli
