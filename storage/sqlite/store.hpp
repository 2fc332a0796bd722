#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace opflake::store {

class Db;

/// The database: one writer, and readers that neither wait for it nor hold it up.
class Store {
 public:
  /// Creates or migrates the file. One from a newer release is refused untouched, with InputError.
  explicit Store(std::filesystem::path file);
  ~Store();

  /// A connection that sees the database as it was at its first query, for as long as the pointer lives.
  std::shared_ptr<Db> read();

  /// Runs `change` in one transaction, and returns once that is on disk. If it throws, nothing is changed.
  void write(const std::function<void(Db&)>& change);

  /// Moves the write-ahead log into the database and empties it. Writes leave that to this, so that no upload waits
  /// for it; call it from one thread, every second or so.
  void checkpoint();

  /// Gives the pages that deletions freed back to the file system, at the next checkpoint.
  void shrink();

 private:
  std::filesystem::path file_;
  std::mutex writer_mutex_;
  std::unique_ptr<Db> writer_;
  std::unique_ptr<Db> checkpointer_;
  std::mutex readers_mutex_;
  std::vector<std::unique_ptr<Db>> idle_readers_;
};

/// Writes a consistent copy of a database that may be in use, and checks it.
void back_up(const std::filesystem::path& file, const std::filesystem::path& copy);

}  // namespace opflake::store
