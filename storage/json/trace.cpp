#include "storage/json/trace.hpp"

OPFLAKE_JSON_DEFINE(opflake::trace::Trace);
