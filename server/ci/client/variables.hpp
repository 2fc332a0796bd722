#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "storage/json/codec.hpp"

namespace opflake::ci {

/// What is said of a run, by the names of the upload's query.
using Facts = std::map<std::string, std::string>;

void drop_empty(Facts& facts);

/// An environment variable's value, or empty. A name that ends in "*" stands for the only variable that begins so.
using Variables = std::function<std::string(const char*)>;

struct CiEnvironment {
  std::string project = "default";
  Facts facts;
  std::vector<std::string> base;  // in a pull request: the commit that it is based on, if known, and then its branch
  bool keeps_workspace = false;   // from one build to the next
};

/// What a CI system's variables say of the job. `event` is GitHub's description of what started it. Attempts count
/// from 1. A pull request's commit is its head, as in webhooks, although its merge may be what is tested.
CiEnvironment read_ci(const Variables& variable, const json::value& event = {});

}  // namespace opflake::ci
