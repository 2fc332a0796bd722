#include "storage/json/trial.hpp"

OPFLAKE_JSON_DEFINE(opflake::rerun::Comparison);
OPFLAKE_JSON_DEFINE(opflake::rerun::Noise);
OPFLAKE_JSON_DEFINE(opflake::rerun::Trial);
