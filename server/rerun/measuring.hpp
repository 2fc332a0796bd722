#pragma once

#include "server/rerun/plan.hpp"
#include "storage/json/codec.hpp"

namespace opflake::rerun {

/// The measurements that the test's failures still need.
std::vector<TrialOrder> measurements(const PlanInput& subject);
/// Where they are all rounding, runs of the test with the bound that will be advised.
std::vector<TrialOrder> tries_of_advice(const PlanInput& subject);

/// Adds to a request for the plugin what the order is to measure.
void ask_measurement(const TrialOrder& order, json::object& request);
/// The reply is null if the plugin gave none.
void keep_measurement(const TrialOrder& order, const json::value& reply);

}  // namespace opflake::rerun
