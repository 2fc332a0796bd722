#pragma once

#include <string>
#include <vector>

#include "server/ci/client/daemon.hpp"
#include "server/ci/client/variables.hpp"
#include "server/cli/command.hpp"
#include "storage/model/margins.hpp"

namespace opflake::cli {

/// What the commands that upload have in common: the options that describe a run, sending it, and its findings.
class RunSender {
 public:
  /// A command's own options, followed by these.
  std::vector<Option> options(std::vector<Option> own);

  /// Once the options are read. The flags come first, then CI's variables, git and this machine.
  ci::CiEnvironment describe(std::span<const std::string> command = {});

  /// What the flags alone say.
  ci::Facts stated();

  /// Returns the stored run.
  json::value send(const ci::Facts& facts, std::string_view body) const;

  /// The greatest of them. They decide nothing, so a failure to send them is only told.
  void send_margins(const json::value& run, const Margins& margins) const;
  /// Has the daemon note that the job's report is missing, so that its commit cannot pass without it.
  void report_missing(ci::Facts facts, std::string_view cause) const;

  /// Waits a while for the run's replays first, if `patiently`.
  void print_findings_of(json::value run, bool patiently = true) const;

  const ci::DaemonClient& daemon() const { return daemon_; }
  bool prints_json() const { return as_json_; }

 private:
  json::array findings_of(const std::string& run) const;

  ci::DaemonClient daemon_;
  ci::Facts stated_;
  bool selects_ = false;
  bool occasional_ = false;
  int wait_ = 20;
  bool as_json_ = false;
};

}  // namespace opflake::cli
