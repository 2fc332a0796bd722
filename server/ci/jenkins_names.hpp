#pragma once

#include <string>
#include <string_view>

#include "server/http/client.hpp"

/// Jenkins gives the same names in a job's variables and in its webhooks.
namespace opflake::ci {

/// "main" for "origin/main", "refs/heads/main" and the like.
inline std::string local_branch(std::string ref) {
  for (std::string_view prefix : {"refs/heads/", "refs/remotes/", "origin/"}) {
    if (ref.starts_with(prefix)) ref.erase(0, prefix.size());
  }
  return ref;
}

/// A multibranch job is named after its branch, which would make it a new job on each.
inline std::string job_without_branch(std::string job, const std::string& branch) {
  const std::string ending = "/" + http::escape(branch);
  if (job.ends_with(ending)) job.resize(job.size() - ending.size());
  return job;
}

}  // namespace opflake::ci
