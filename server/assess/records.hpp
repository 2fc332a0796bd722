#pragma once

#include <vector>

#include "storage/model/report.hpp"
#include "storage/model/trial.hpp"

namespace opflake {

/// The measurements that `opflake rerun --record` added to a failure's text. None unless every failed attempt has a
/// whole one.
std::vector<rerun::Noise> records_in(const Failure& failure);

}  // namespace opflake
