#pragma once

#include <vector>

#include "storage/model/trial.hpp"

namespace opflake::rerun {

/// What the plugin measured in CI.
struct Records {
  std::vector<Noise> measurements;
  bool cover_every_attempt = true;
};

/// Adds the records' claims to those of the failure's text. They overrule the text only where it tells of no failure
/// that they have not measured.
Finding with_records(Finding own, const Records& records);

}  // namespace opflake::rerun
