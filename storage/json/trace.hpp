#pragma once

#include "storage/json/records.hpp"
#include "storage/model/trace.hpp"

namespace opflake::trace {

BOOST_DESCRIBE_STRUCT(Recheck, (), (held, error, bits))
BOOST_DESCRIBE_STRUCT(Suspect, (), (call, repaired))
BOOST_DESCRIBE_STRUCT(Fingerprint, (), (op, place, bits, projections, norm))
BOOST_DESCRIBE_STRUCT(Trace, (),
                      (version, problem, compiled, ops, unchecked, suspects, series, failed, traced, untraced, together,
                       widened))

}  // namespace opflake::trace

OPFLAKE_JSON_DECLARE(opflake::trace::Trace);
