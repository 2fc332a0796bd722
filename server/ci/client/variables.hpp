#pragma once

#include <functional>
#include <map>
#include <string>

namespace opflake::ci {

/// What is said of a run, by the names of the upload's query.
using Facts = std::map<std::string, std::string>;

void drop_empty(Facts& facts);

/// An environment variable's value, or empty. A name that ends in "*" stands for the only variable that begins so.
using Variables = std::function<std::string(const char*)>;

struct Surroundings {
  std::string project = "default";
  Facts facts;
};

/// The project, commit, branch, tag, job, run, attempt (from 1) and address that a CI system's variables give.
Surroundings read_ci(const Variables& variable);

}  // namespace opflake::ci
