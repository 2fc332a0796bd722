#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace opflake::ci {

struct UploadFile {
  std::string name;
  std::string bytes;
};

/// The files, and those in the folders, each once. "-" is standard input. Throws InputError, and before anything is
/// read if the daemon would refuse so many bytes.
std::vector<std::filesystem::path> files_named_by(std::span<const std::string> paths);

std::vector<UploadFile> read_files(std::span<const std::filesystem::path> files);

/// The body of one upload: a lone file compressed, or several as one tar.zst. The secrets of this process's
/// environment are masked. The same files always give the same bytes, which is what makes a second upload a resend.
std::string bundle(std::vector<UploadFile> files);

}  // namespace opflake::ci
