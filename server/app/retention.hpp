#pragma once

#include <stop_token>

namespace opflake::app {

class App;

/// Drops the logs, tensors, replay results and passes of runs received more than `retention_days` ago, and gives the
/// space back. Their counts, verdicts, quarantines and the audit log stay.
void apply_retention(App& app, const std::stop_token& stop);

}  // namespace opflake::app
