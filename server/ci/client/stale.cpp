#include "server/ci/client/stale.hpp"

#include <fmt/format.h>

#include <fstream>

#include "server/ci/client/environment.hpp"
#include "server/system/files.hpp"
#include "storage/json/time.hpp"

namespace opflake::ci {
namespace {

namespace fs = std::filesystem;

// Starts are often given in whole seconds, by another machine's clock.
constexpr std::chrono::seconds kClockSlack{2};

std::optional<Time> written_at(const fs::path& file) {
  std::error_code absent;
  if (!fs::is_regular_file(file, absent)) return std::nullopt;
  const auto written = std::chrono::file_clock::to_sys(fs::last_write_time(file, absent));
  return Time{std::chrono::duration_cast<std::chrono::milliseconds>(written.time_since_epoch()).count()};
}

std::string fact(const CiEnvironment& job, const char* name) {
  return job.facts.contains(name) ? job.facts.at(name) : "";
}

fs::path note_of(const fs::path& file) {
  return file.parent_path() / fmt::format(".{}.opflake-sent", file.filename().string());
}

bool was_sent_by_another_build(const fs::path& file, Time written, const CiEnvironment& job) {
  const MappedFile note(note_of(file));
  const std::string same_file = fmt::format("{} ", written.milliseconds);
  return note.bytes().starts_with(same_file) && note.bytes().substr(same_file.size()) != fact(job, "run");
}

// It is a question to replay, and holds no result.
bool is_bare_op_case(const fs::path& file) {
  const MappedFile mapped(file);
  const std::string_view bytes = mapped.bytes();
  return file.extension() == ".json" && bytes.find("\"opcase\"") != bytes.npos &&
         bytes.find("\"actual\"") == bytes.npos;
}

std::optional<Time> earliest_start(const CiEnvironment& job) {
  const std::string stated = fact(job, "started");
  const auto start = !stated.empty()       ? parse_time(stated)
                     : job.keeps_workspace ? commit_time(fact(job, "commit"))
                                           : std::nullopt;
  return start < Time::now() + kClockSlack ? start : std::nullopt;
}

}  // namespace

std::vector<fs::path> drop_stale(std::vector<fs::path>& files, const CiEnvironment& job) {
  const std::optional<Time> start = earliest_start(job);
  std::vector<fs::path> stale;
  std::erase_if(files, [&](const fs::path& file) {
    const std::optional<Time> written = written_at(file);
    const bool is_old = written && (*written + kClockSlack < start ||
                                    (job.keeps_workspace && was_sent_by_another_build(file, *written, job)));
    if (!is_old || is_bare_op_case(file)) return false;
    stale.push_back(file);
    return true;
  });
  return stale;
}

void note_as_sent(std::span<const fs::path> files, const CiEnvironment& job) {
  if (!job.keeps_workspace) return;
  for (const fs::path& file : files) {
    // A folder that cannot be written to is not one that reports are left in.
    if (const auto written = written_at(file))
      std::ofstream(note_of(file)) << written->milliseconds << ' ' << fact(job, "run");
  }
}

}  // namespace opflake::ci
