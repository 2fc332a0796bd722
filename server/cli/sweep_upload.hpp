#pragma once

#include "server/cli/run_sender.hpp"
#include "server/rerun/sweep.hpp"

namespace opflake::cli {

/// Sends each pass of a sweep to the daemon, as a run whose variant is its CPU.
class SweepUpload {
 public:
  /// Those of an upload, but for what the sweep knows itself.
  std::vector<Option> options();

  /// Before the sweep, so that a missing token costs none. Throws InputError.
  void prepare();
  void send(const rerun::Suite& suite, const rerun::Sweep& sweep) const;

 private:
  RunSender sender_;
  ci::Facts job_;
};

}  // namespace opflake::cli
