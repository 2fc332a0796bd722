#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "server/ci/client/variables.hpp"

/// A job without a token, such as one of a pull request from a fork, saves its upload for a trusted job to send.
namespace opflake::ci {

struct SavedRun {
  Facts facts;
  std::string body;
};

/// Returns the new file in `folder`.
std::filesystem::path save_run(const std::filesystem::path& folder, const SavedRun& run);

/// Nothing for another kind of file. It is not trusted to say which commit, branch or run of CI it belongs to, so its
/// facts leave those out. Throws InputError.
std::optional<SavedRun> read_saved_run(const std::filesystem::path& file);

}  // namespace opflake::ci
