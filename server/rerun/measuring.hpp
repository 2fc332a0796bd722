#pragma once

#include "server/rerun/plan.hpp"
#include "storage/json/codec.hpp"

namespace opflake::rerun {

/// The last stage of the plan: the measurements that the test's failures still need.
std::vector<Order> measurements(const Subject& subject);

/// Adds to a request for the plugin what the order is to measure.
void ask_measurement(const Order& order, json::object& request);
/// The reply is null if the plugin gave none.
void keep_measurement(const Order& order, const json::value& reply);

}  // namespace opflake::rerun
