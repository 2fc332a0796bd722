#include "server/step/reports.hpp"

#include <re2/re2.h>

#include <set>

#include "server/system/files.hpp"

namespace opflake::step {
namespace {

namespace fs = std::filesystem;

bool is_fresh_report(const fs::directory_entry& entry, fs::file_time_type start) {
  static const RE2 opening(R"(<testsuites?[\s>]|<Site\s|"testsuites"\s*:|(?m:^TAP version))", RE2::Latin1);
  constexpr std::size_t kHeadBytes = 4096;
  const fs::path extension = entry.path().extension();
  std::error_code gone;
  if (extension != ".xml" && extension != ".json" && extension != ".tap" && extension != ".junit") return false;
  if (!entry.is_regular_file(gone) || entry.last_write_time(gone) < start) return false;
  return RE2::PartialMatch(MappedFile(entry.path()).bytes().substr(0, kHeadBytes), opening);
}

bool is_passed_over(const fs::path& folder) {
  const std::string name = folder.filename();
  return name.starts_with('.') || name == "node_modules" || name == "site-packages" || name == "__pycache__";
}

}  // namespace

std::vector<fs::path> reports_written(std::span<const fs::path> places, fs::file_time_type start) {
  std::set<fs::path> found;
  std::error_code unreadable;
  const auto consider = [&](const fs::directory_entry& entry) {
    if (is_fresh_report(entry, start)) found.insert(fs::proximate(entry.path(), unreadable));
  };
  for (const fs::path& place : places) {
    consider(fs::directory_entry(place, unreadable));
    for (fs::recursive_directory_iterator entry(place, fs::directory_options::skip_permission_denied, unreadable);
         entry != fs::end(entry); entry.increment(unreadable)) {
      if (is_passed_over(entry->path())) entry.disable_recursion_pending();
      consider(*entry);
    }
  }
  return {found.begin(), found.end()};
}

std::vector<fs::path> places_named_in(std::span<const std::string> command) {
  static const RE2 report_path(R"(([^\s=:'"]+\.(?:xml|json|tap|junit))\b)");
  std::vector<fs::path> places;
  for (const std::string& word : command) {
    re2::StringPiece rest = word;
    for (std::string path; RE2::FindAndConsume(&rest, report_path, &path);) places.emplace_back(path);
  }
  return places;
}

}  // namespace opflake::step
