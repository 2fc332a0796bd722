#pragma once

#include <csignal>
#include <string>

#include "server/system/process.hpp"

namespace opflake::step {

struct PassedThrough {
  Exit exit;
  std::string output;        // both streams as they came; past a limit, its start and its end
  bool interrupted = false;  // a signal was passed on
};

/// Holds back the signals that ask a program to stop, in threads that are started later too, so that they can be
/// passed on.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

  int descriptor() const { return descriptor_.get(); }

 private:
  sigset_t before_{};
  Descriptor descriptor_;
};

/// Runs a command as if in this process's place: with its standard streams, and with the signals that it is sent.
PassedThrough pass_through(Launch launch, const HeldSignals& signals);

}  // namespace opflake::step
