#include "storage/sqlite/store.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "storage/model/embedded.hpp"
#include "storage/sqlite/db.hpp"

namespace opflake::store {

OPFLAKE_EMBEDDED(migration_001)
OPFLAKE_EMBEDDED(migration_002)
OPFLAKE_EMBEDDED(migration_003)

namespace {

// A database's user_version is how many of these it has had. A released one never changes.
constexpr std::array kMigrations{migration_001, migration_002, migration_003};

}  // namespace

Store::Store(std::filesystem::path file)
    : file_(std::move(file)), writer_(std::make_unique<Db>(file_, Db::OpenMode::create)) {
  const std::size_t version = writer_->row<std::size_t>("pragma user_version").value();
  if (version > kMigrations.size()) {
    throw InputError(fmt::format("{} is from a newer release of opflake (format {}; this one reads up to {})",
                                 file_.string(), version, kMigrations.size()));
  }
  writer_->script(R"(
      pragma auto_vacuum = incremental; pragma journal_mode = wal; pragma synchronous = full;
      pragma foreign_keys = on; pragma secure_delete = on; pragma wal_autocheckpoint = 0; pragma cache_size = -8192)");
  for (std::size_t next = version; next < kMigrations.size(); ++next) {
    write([&](Db& db) { db.script(fmt::format("{}\npragma user_version = {}", kMigrations[next](), next + 1)); });
  }
}

Store::~Store() = default;

std::shared_ptr<Db> Store::read() {
  std::unique_ptr<Db> reader;
  if (const std::scoped_lock lock(readers_mutex_); !idle_readers_.empty()) {
    reader = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  if (!reader) reader = std::make_unique<Db>(file_, Db::OpenMode::read);
  reader->run("begin");
  return {reader.release(), [this](Db* used) noexcept {
            std::unique_ptr<Db> owned(used);
            try {
              owned->run("rollback");
              const std::scoped_lock lock(readers_mutex_);
              idle_readers_.push_back(std::move(owned));
            } catch (const std::exception&) {
              owned.reset();  // a connection in a doubtful state is not reused
            }
          }};
}

void Store::write(const std::function<void(Db&)>& change) {
  const std::scoped_lock lock(writer_mutex_);
  writer_->run("begin immediate");
  try {
    change(*writer_);
    writer_->run("commit");
  } catch (...) {
    if (writer_->in_transaction()) writer_->run("rollback");
    throw;
  }
}

void Store::checkpoint() {
  std::error_code absent;
  const std::uintmax_t log_bytes = std::filesystem::file_size(file_.string() + "-wal", absent);
  if (absent || log_bytes == 0) return;
  if (!checkpointer_) {
    checkpointer_ = std::make_unique<Db>(file_, Db::OpenMode::write);
    checkpointer_->script("pragma synchronous = full; pragma busy_timeout = 100");
  }
  // Most of it is moved beside the writer. Only the rest, and the wait for readers of the log, hold the writer up.
  checkpointer_->run("pragma wal_checkpoint(passive)");
  const std::scoped_lock lock(writer_mutex_);
  checkpointer_->run("pragma wal_checkpoint(truncate)");
}

void Store::shrink() {
  // In steps, so that uploads get their turns.
  for (bool more = true; more;) {
    write([&](Db& db) {
      db.run("pragma incremental_vacuum(2048)");
      more = db.row<std::int64_t>("pragma freelist_count") > 0;
    });
  }
}

void back_up(const std::filesystem::path& file, const std::filesystem::path& copy) {
  if (!std::filesystem::exists(file)) throw InputError(fmt::format("there is no database at {}", file.string()));
  if (std::filesystem::exists(copy)) throw InputError(fmt::format("{} exists already", copy.string()));
  // Under another name until it is whole and on disk, so that an interrupted backup is never taken for one.
  std::string draft = std::filesystem::absolute(copy).string() + ".XXXXXX";
  const int descriptor = ::mkstemp(draft.data());
  if (descriptor < 0) throw InputError(fmt::format("cannot write {}: {}", copy.string(), std::strerror(errno)));
  const std::unique_ptr<const int, std::function<void(const int*)>> cleanup(&descriptor, [&](const int* open) {
    ::close(*open);
    ::unlink(draft.c_str());
  });
  Db(file, Db::OpenMode::read).run("vacuum into ?", draft);
  const std::string health = Db(draft, Db::OpenMode::read).row<std::string>("pragma quick_check").value();
  if (health != "ok" || ::fsync(descriptor) != 0) throw std::runtime_error("the copy is damaged: " + health);
  std::filesystem::rename(draft, copy);
}

}  // namespace opflake::store
