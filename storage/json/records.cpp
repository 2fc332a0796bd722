#include "storage/json/records.hpp"

OPFLAKE_JSON_DEFINE(opflake::Machine);
OPFLAKE_JSON_DEFINE(opflake::Failure);
OPFLAKE_JSON_DEFINE(opflake::Verdict);
OPFLAKE_JSON_DEFINE(opflake::Cell);
OPFLAKE_JSON_DEFINE(opflake::Finding);
