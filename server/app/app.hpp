#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/app/config.hpp"
#include "server/app/job_queue.hpp"
#include "server/app/lineage.hpp"
#include "server/app/shared_replays.hpp"
#include "server/app/webhook_calls.hpp"
#include "server/system/background.hpp"
#include "server/system/descriptor.hpp"
#include "storage/sqlite/catalog.hpp"
#include "storage/sqlite/store.hpp"

namespace opflake::app {

struct Window;

/// What is kept in memory for a project. All of it can be rebuilt from the database.
struct ProjectCache {
  explicit ProjectCache(Id project) : catalog(project) {}

  store::Catalog catalog;

  std::mutex window_mutex;
  std::shared_ptr<const Window> window;

  KnownExpectations expectations;
  std::mutex settle_mutex;

  Id rejudged_down_to = INT64_MAX;
  Id refreshed_run = 0;  // the last whose passes every failed test has had
  WebhookCalls webhook_calls;
};

/// The way round the broker for messages that are too large for it, each named by its SHA-256.
struct BlobExchange {
  std::function<std::string(const std::string& hash)> fetch_task;
  std::function<void(const std::string& hash, std::string_view bytes)> deliver_answer;
};

/// The daemon's state. The use cases are functions of it, a file for each subject.
class App {
 public:
  /// Opens the data folder, which no other daemon may have open.
  explicit App(Config config);

  const Config& config() const { return config_; }
  store::Store& store() { return store_; }
  JobQueue& jobs() { return jobs_; }
  SharedReplays& shared_replays() { return shared_replays_; }
  ProjectCache& cache(Id project);

  /// Says that a run or job was stored.
  void notice_work();
  /// Says that much memory was just freed.
  void notice_large_upload() { housekeeping_.wake(); }
  void notice_delivery() { fetcher_.wake(); }

  /// Set before serving, by whatever runs the jobs.
  std::function<std::vector<WorkerStatus>()> workers = [] { return std::vector<WorkerStatus>(); };
  std::optional<BlobExchange> blobs;  // only with a fleet

 private:
  Config config_;
  Descriptor folder_lock_;
  store::Store store_;
  std::mutex caches_mutex_;
  std::map<Id, ProjectCache> caches_;
  SharedReplays shared_replays_{store_};
  JobQueue jobs_;
  Background housekeeping_;
  Background settler_;
  Background refresher_;
  Background bisector_;
  Background retention_;
  Background statuses_;
  Background fetcher_;
};

/// Copies the database, whether or not a daemon has it open.
void back_up(const Config& config, const std::filesystem::path& copy);

}  // namespace opflake::app
