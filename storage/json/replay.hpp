#pragma once

#include "storage/json/records.hpp"
#include "storage/model/replay.hpp"

namespace opflake {

BOOST_DESCRIBE_STRUCT(ReplayRequest, (), (opcase, isas, backends, threads, trials))
BOOST_DESCRIBE_STRUCT(Replay, (), (cells, experiments, scale, envelope))

}  // namespace opflake

OPFLAKE_JSON_DECLARE(opflake::ReplayRequest);
OPFLAKE_JSON_DECLARE(opflake::Replay);
