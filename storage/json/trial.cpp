#include "storage/json/trial.hpp"

OPFLAKE_JSON_DEFINE(opflake::rerun::TrialComparison);
OPFLAKE_JSON_DEFINE(opflake::rerun::Noise);
OPFLAKE_JSON_DEFINE(opflake::rerun::Trial);
