#pragma once

#include <functional>
#include <map>
#include <string>

namespace opflake::ci {

/// What is said of a run, by the names of the upload's query.
using Facts = std::map<std::string, std::string>;

/// An environment variable's value, or empty. A name that ends in "*" stands for the only variable that begins so.
using Variables = std::function<std::string(const char*)>;

struct Surroundings {
  std::string project = "default";
  Facts facts;
};

/// The project, commit, branch, tag, job, run, attempt (from 1) and address that a CI system's variables give.
Surroundings read_ci(const Variables& variable);

/// read_ci on this process. Git stands in for a commit or branch that neither CI nor the caller names.
Surroundings find_surroundings(const std::string& commit);

/// This machine's cpu, vendor and isa, with any cap or oneDNN switch in the environment.
Facts this_machine();

/// "main" for "origin/main", "refs/heads/main" and the like.
std::string local_branch(std::string ref);

/// Jenkins names a multibranch job after its branch, which would make it a new job on each.
std::string job_without_branch(std::string job, const std::string& branch);

}  // namespace opflake::ci
