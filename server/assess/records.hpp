#pragma once

#include "server/analysis/rerun/recorded.hpp"
#include "storage/model/report.hpp"

namespace opflake {

/// The measurements that the plugin added to a failure's text. One that cannot be read is left out.
rerun::Records records_in(const Failure& failure);

/// What to add to a failure's text for it to carry this measurement.
std::string record_line(rerun::Noise measurement);

}  // namespace opflake
