#pragma once

#include <filesystem>
#include <string>

#include "server/checkout/git.hpp"

namespace opflake::checkout {

/// To be set where commits follow each other quickly: Python trusts a cached file whose source has the same size and
/// the same second.
constexpr const char* kNoPythonCache = "PYTHONDONTWRITEBYTECODE";

/// Puts the files of a commit in the folder `tree`, with those of the submodules that `source` has. `source` is a git
/// directory, and is only read. Files that git ignores stay, so that the next build need not start from nothing.
/// Throws InputError.
void check_out(const std::string& commit, const std::filesystem::path& source, const std::filesystem::path& tree,
               const CommandLauncher& run);

/// Runs a shell command in the folder. Returns why it failed, with the end of its log, or nothing.
std::optional<std::string> build(const std::string& command, const std::filesystem::path& folder,
                                 const CommandLauncher& run);

/// Whether the folder is a virtual environment, or one of conda.
bool is_python_environment(const std::filesystem::path& folder);

/// Removes a folder, even one in which a build has made parts read-only.
void remove_tree(const std::filesystem::path& folder);

}  // namespace opflake::checkout
