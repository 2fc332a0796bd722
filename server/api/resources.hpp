#pragma once

#include "server/analysis/release/expectations.hpp"
#include "server/app/findings.hpp"
#include "storage/json/records.hpp"
#include "storage/json/time.hpp"

/// The JSON that several groups of routes share.
namespace opflake {
BOOST_DESCRIBE_STRUCT(Variant, (), (workflow, job, variant, cap, onednn))
}

namespace opflake::api {

/// A list leaves out `tensors` and `opcase`, which can be large.
enum class Detail { brief, whole };

/// The finding and its context as one object, with `more` added.
json::value finding_json(app::ShownFinding shown, json::object more = {}, Detail detail = Detail::brief);

std::int64_t count_of(const std::vector<analysis::TestsNotRun>& not_run);

/// At most `most` of the tests, from the one at position `first`, each with its variant.
std::vector<json::value> not_run_json(const app::ProjectSnapshot& snapshot,
                                      const std::vector<analysis::TestsNotRun>& not_run, std::int64_t first,
                                      std::int64_t most);

}  // namespace opflake::api
