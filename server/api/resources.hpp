#pragma once

#include "server/app/findings.hpp"
#include "storage/json/records.hpp"
#include "storage/json/time.hpp"

/// The JSON that several groups of routes share.
namespace opflake::api {

/// A list leaves out `tensors` and `opcase`, which can be large.
enum class Detail { brief, whole };

/// The finding and its context as one object, with `more` added.
json::value finding_json(app::ShownFinding shown, json::object more = {}, Detail detail = Detail::brief);

}  // namespace opflake::api
