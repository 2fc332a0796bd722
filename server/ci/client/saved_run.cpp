#include "server/ci/client/saved_run.hpp"

#include <fmt/format.h>

#include "server/system/digest.hpp"
#include "server/system/files.hpp"
#include "storage/json/codec.hpp"

namespace opflake::ci {
namespace {

// A line of JSON with the facts, and then the body.
constexpr std::string_view kSavedExtension = ".opflake-run";
constexpr auto kSavedFacts = name_list("workflow", "job", "variant", "attempt", "status", "selects", "occasional",
                                       "cpu", "vendor", "isa", "cap", "onednn", "missing");

}  // namespace

std::filesystem::path save_run(const std::filesystem::path& folder, const SavedRun& run) {
  const std::string bytes = json::to_text(run.facts) + '\n' + run.body;
  std::filesystem::create_directories(folder);
  std::filesystem::path file = folder / fmt::format("{:.16}{}", hex_of(sha256(bytes)), kSavedExtension);
  write_file(file, bytes);
  // A step that keeps artifacts may run as another user.
  std::filesystem::permissions(file, std::filesystem::perms::group_read | std::filesystem::perms::others_read,
                               std::filesystem::perm_options::add);
  return file;
}

std::optional<SavedRun> read_saved_run(const std::filesystem::path& file) {
  if (file.extension() != kSavedExtension) return std::nullopt;
  const std::string bytes = read_file(file);
  const std::size_t end = std::min(bytes.find('\n'), bytes.size());
  SavedRun run{json::decode<Facts>(json::parse(std::string_view(bytes).substr(0, end), file.string())),
               bytes.substr(std::min(end + 1, bytes.size()))};
  std::erase_if(run.facts, [](const auto& fact) { return !std::ranges::count(kSavedFacts, fact.first); });
  return run;
}

}  // namespace opflake::ci
