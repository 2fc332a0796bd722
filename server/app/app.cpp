#include "server/app/app.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "server/app/access.hpp"
#include "server/app/bisections.hpp"
#include "server/app/freed_memory.hpp"
#include "server/app/retention.hpp"
#include "server/app/settler.hpp"
#include "server/app/statuses.hpp"
#include "server/app/webhooks.hpp"
#include "storage/model/errors.hpp"

namespace opflake::app {
namespace {

Descriptor lock_folder(const std::filesystem::path& folder) {
  if (std::filesystem::create_directories(folder))
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all);
  Descriptor lock(
      checked(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "cannot open " + folder.string()));
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0)
    throw InputError(fmt::format("another daemon is using {}", folder.string()));
  return lock;
}

}  // namespace

App::App(Config config)
    : config_(std::move(config)),
      folder_lock_(lock_folder(config_.data)),
      store_(config_.database()),
      jobs_(store_,
            [this] {
              settler_.wake();
              bisector_.wake();
            }),
      housekeeping_("housekeeping", std::chrono::seconds(1),
                    [this, freed = FreedMemory()](const std::stop_token& /*stop*/) mutable {
                      freed.return_if_due();
                      store_.checkpoint();
                    }),
      settler_("settling verdicts", std::chrono::minutes(1),
               [this](const std::stop_token& stop) { settle_all(*this, stop); }),
      refresher_("refreshing older verdicts", std::chrono::minutes(10),
                 [this](const std::stop_token& stop) { refresh_older_tests(*this, stop); }),
      bisector_("bisecting", std::chrono::seconds(1),
                [this](const std::stop_token& /*stop*/) { advance_bisections(*this); }),
      retention_("retention", std::chrono::hours(1),
                 [this](const std::stop_token& stop) { apply_retention(*this, stop); }),
      statuses_("posting statuses", std::chrono::seconds(1), StatusPoster(*this)),
      fetcher_("fetching deliveries", std::chrono::seconds(1),
               [this](const std::stop_token& stop) { fetch_deliveries(*this, stop); }) {
  for (const auto& [name, settings] : config_.projects) create_project(*this, name, "the configuration");
}

ProjectCache& App::cache(Id project) {
  const std::scoped_lock lock(caches_mutex_);
  return caches_.try_emplace(project, project).first->second;
}

void App::notice_work() {
  jobs_.wake();
  settler_.wake();
}

void back_up(const Config& config, const std::filesystem::path& copy) { store::back_up(config.database(), copy); }

}  // namespace opflake::app
