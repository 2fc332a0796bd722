#include <fmt/format.h>
#include <unistd.h>

#include <future>
#include <random>

#include "server/ci/client/bundle.hpp"
#include "server/ci/client/saved_run.hpp"
#include "server/cli/command.hpp"
#include "server/cli/run_sender.hpp"
#include "server/ingest/upload.hpp"
#include "server/step/step.hpp"
#include "storage/json/time.hpp"
#include "storage/model/errors.hpp"

namespace opflake::cli {
namespace {

class RunCommand : public Command {
 public:
  std::vector<Option> options() override {
    return sender_.options(
        {{"--reports LIST", "Files and folders outside this one that the command writes reports to",
          &step_.report_places},
         {"--no-tensors", "Upload no tensors of failing ops", &no_tensors_},
         {"--save FOLDER", "Where there is no token, as for a fork: leave the upload here, for upload --saved",
          &save_folder_},
         {"COMMAND", "The command that runs the tests, after --", &step_.command}});
  }

  int run() override {
    if (step_.command.empty()) throw InputError("usage: opflake run [OPTIONS] -- COMMAND...");
    step_.tensors = !no_tensors_;
    const TempDir scratch;
    const Descriptor own_output(::dup(STDOUT_FILENO));
    if (sender_.prints_json()) ::dup2(STDERR_FILENO, STDOUT_FILENO);

    std::optional<step::HeldSignals> signals(std::in_place);
    std::future<ci::Facts> facts = std::async(std::launch::async, [this, now = Time::now()] { return announce(now); });
    step::StepResult result = step::run_step(step_, scratch, *signals);
    facts.wait();
    // Standard output is the tests' alone, or else the JSON's.
    ::dup2(sender_.prints_json() ? own_output.get() : STDERR_FILENO, STDOUT_FILENO);
    try {
      const std::optional<json::value> run = deliver(facts.get(), result, scratch.path());
      if (run) sender_.send_margins(*run, result.margins);
      signals.reset();
      if (run) sender_.print_findings_of(*run, !result.run.interrupted);
    } catch (const std::exception& error) {
      fmt::print(stderr, "opflake: the results were not stored: {}\n", error.what());
    }
    return result.run.exit.status;
  }

 private:
  bool has_token() const { return !sender_.daemon().token.empty(); }

  // So that a job which is killed leaves its commit waiting.
  ci::Facts announce(Time now) {
    ci::Facts facts = sender_.describe(step_.command).facts;
    facts.try_emplace("started", format_time(now));
    if (!has_token() || !facts.contains("commit") || facts.contains("occasional")) return facts;
    std::random_device random;
    facts["begun"] = fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
    try {
      ci::DaemonClient once = sender_.daemon();
      once.retries = 0;
      once.post("/begun", facts, "");
    } catch (const std::runtime_error&) {
      return facts;  // the upload will meet the same trouble, and say what it is
    }
    return facts;
  }

  std::optional<json::value> deliver(ci::Facts facts, step::StepResult& result,
                                     const std::filesystem::path& scratch) const {
    facts["status"] = std::to_string(result.run.exit.status);
    std::string body;
    try {
      std::vector<ci::UploadFile> files = ci::read_files(result.files);
      // A file's name tells programs apart, so it must be the same in each run.
      for (std::size_t i = 0; i < files.size(); ++i) {
        if (result.files[i].string().starts_with(scratch.string()))
          files[i].name = result.files[i].lexically_relative(scratch);
      }
      files.push_back({std::string(ingest::kConsoleFile), std::move(result.run.output)});
      body = ci::bundle(std::move(files));
    } catch (const InputError& error) {
      facts["missing"] = error.what();
    }
    if (has_token()) return sender_.send(facts, body);
    if (save_folder_.empty()) throw InputError("set OPFLAKE_TOKEN to a token of the daemon, or give --save");
    fmt::print(stderr, "opflake: there is no token, so the results are saved as {}\n",
               ci::save_run(save_folder_, {std::move(facts), std::move(body)}).string());
    return std::nullopt;
  }

  RunSender sender_;
  step::StepOptions step_;
  std::string save_folder_;
  bool no_tensors_ = false;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<RunCommand>(); }

}  // namespace opflake::cli
