#pragma once

#include "server/rerun/driver.hpp"
#include "server/rerun/plan.hpp"
#include "storage/json/codec.hpp"

namespace opflake::rerun {

/// Traces of the test's failures, until one shows an op to be the cause.
std::vector<TrialOrder> traces(const PlanInput& subject);
/// Where no op is, the fingerprints of two cells that gave other bits.
std::vector<TrialOrder> fingerprints(const PlanInput& subject);

/// Adds to a request for the plugin what the order is to trace. `test` is its dotted name.
void ask_trace(const TrialOrder& order, const std::string& test, json::object& request);
/// The reply is null if the plugin gave none.
void keep_trace(const TrialOrder& order, const json::value& reply);

/// A sentence on the op at which those two cells first part, or nothing.
std::string parting_of(const TestRuns& runs, std::span<const Cpu> cpus);

}  // namespace opflake::rerun
