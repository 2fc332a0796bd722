#include "server/rerun/measuring.hpp"

#include "server/analysis/rerun/harm.hpp"
#include "storage/json/trial.hpp"

namespace opflake::rerun {

std::vector<Order> measurements(const Subject& subject) {
  std::vector<Order> orders;
  for (const std::size_t index : telling_failures(subject.runs)) {
    Trial& trial = subject.runs.trials[index];
    if (!trial.comparison || harm_of(*trial.comparison).measured) continue;
    const bool measured = trial.noise && !trial.noise->comparisons.empty();
    const bool unexplained = measured && harm_of(*trial.noise).severity != Severity::rounding;
    if (!trial.noise || (unexplained && !trial.noise->deep))
      orders.push_back({.setting = trial.setting, .measure = &trial, .deep = unexplained});
  }
  return orders;
}

void ask_measurement(const Order& order, json::object& request) {
  Comparison failed = *order.measure->comparison;
  failed.shown.reset();
  request["measure"] = json::encode(failed);
  request["deep"] = order.deep;
}

void keep_measurement(const Order& order, const json::value& reply) {
  order.measure->noise = reply.is_null() ? Noise{} : json::decode<Noise>(reply);
}

}  // namespace opflake::rerun
