#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace opflake::ingest {

/// What is left of one upload's limits, shared by all its nested archives.
struct UnpackBudget {
  static constexpr std::size_t kMostBytes = std::size_t{512} << 20;
  static constexpr std::size_t kMostEntries = 20'000;
  static constexpr int kDeepest = 4;

  std::size_t bytes = kMostBytes;
  std::size_t entries = kMostEntries;

  /// Throws LimitError.
  void spend(std::size_t size);
};

/// Whether the bytes start as gzip, zstd, zip or tar do.
bool is_packed(std::string_view bytes);

struct PackedFile {
  std::string name;  // empty for the content of a compressed stream
  std::string bytes;
  std::string error;  // why it could not be unpacked
};

/// Calls `visit` for each regular file, one in memory at a time. Throws InputError or LimitError.
void unpack(std::string_view bytes, UnpackBudget& budget, const std::function<void(PackedFile)>& visit);

}  // namespace opflake::ingest
