#pragma once

#include <string>
#include <vector>

#include "server/analysis/history/causes.hpp"

/// The sentences of a verdict from history.
namespace opflake::analysis::history {

std::string commit_name(const Timeline& timeline, int commit);
std::string commit_name(const std::string& sha);

/// "at AVX and AVX2 with oneDNN", "on amd CPUs", "in job unit".
std::string where(const SetupGroup& group);

/// "in job unit on Xeon Gold 6148", for the first few setups inside.
std::string where(const Timeline& timeline, const Sides& sides);

std::string rate_fact(const FailureRate& rate);
std::string flip_fact(const Timeline& timeline, const SetupOutcome& latest, std::ptrdiff_t flips);
std::string trend_fact(const Trend& trend);
void add_facts(std::vector<std::string>& evidence, const Timeline& timeline, const Cause& cause);
void add_facts(std::vector<std::string>& evidence, const Timeline& timeline, const RateChange& change);

}  // namespace opflake::analysis::history
