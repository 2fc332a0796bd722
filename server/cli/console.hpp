#pragma once

#include "server/cli/suite_options.hpp"
#include "storage/json/codec.hpp"

namespace opflake::cli {

/// Tells of a rerun or a sweep as it goes: progress on standard error, and findings on standard output.
class Console : public rerun::ProgressListener {
 public:
  /// Begins by naming the CPUs and the caveats.
  Console(const SuiteOptions& options, const rerun::RerunRequest& request);

  void progress(std::string_view stage, std::size_t done, std::size_t total) override;
  void note(const std::string& sentence) override;
  void found(const Finding& finding) override;

  /// Prints the JSON object, with `more` members, or else `lines` and the closing counts.
  void finish(const rerun::RerunResults& results, json::object more = {}, const std::vector<std::string>& lines = {});

 private:
  void erase_progress();

  bool json_, quiet_, on_terminal_;
  std::vector<std::string> caveats_;
  std::string stage_, last_progress_;
  Deadline stage_start_ = after({}), next_progress_ = after({});
  bool progress_shown_ = false;
  std::size_t stable_ = 0;
};

/// 128 plus the number of the signal that stopped the work, if one did.
std::optional<int> status_of_signal();

}  // namespace opflake::cli
