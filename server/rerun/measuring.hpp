#pragma once

#include "server/rerun/plan.hpp"
#include "storage/json/codec.hpp"

namespace opflake::rerun {

/// The measurements that the test's failures still need.
std::vector<Order> measurements(const Subject& subject);
/// Where they are all rounding, runs of the test with the bound that will be advised.
std::vector<Order> tries_of_advice(const Subject& subject);

/// Adds to a request for the plugin what the order is to measure.
void ask_measurement(const Order& order, json::object& request);
/// The reply is null if the plugin gave none.
void keep_measurement(const Order& order, const json::value& reply);

}  // namespace opflake::rerun
