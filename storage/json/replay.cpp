#include "storage/json/replay.hpp"

OPFLAKE_JSON_DEFINE(opflake::ReplayRequest);
OPFLAKE_JSON_DEFINE(opflake::Inspection);
OPFLAKE_JSON_DEFINE(opflake::ReplayCell);
OPFLAKE_JSON_DEFINE(opflake::Replay);
