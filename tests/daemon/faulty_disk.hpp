#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <random>
#include <string>
#include <vector>

namespace opflake::test {

/// While it lives, every database that this process opens is reached through it, as SQLite's default VFS. It counts
/// the calls that change a file (writes, truncations, syncs and deletions), can make one of them go wrong, and knows
/// what a power cut would leave. It models a file's bytes, and takes its creation to be durable.
class FaultyDisk {
 public:
  enum class Fault {
    none,
    error,      // that call fails, and the later ones work
    full,       // it and all later writes find the disk full
    power_cut,  // it and all later calls fail
  };

  FaultyDisk();
  FaultyDisk(const FaultyDisk&) = delete;
  ~FaultyDisk();

  /// The fault comes at this call from now, counted from 1.
  void arm(Fault fault, int call);
  bool has_struck() const;
  /// After it has struck: later calls work.
  void mend();

  /// Copies the files to a folder as a power cut would leave them, now or when the power was cut. Each change that was
  /// not synced is there with this chance, and a write that is there may be torn at a sector.
  void copy_remains(const std::filesystem::path& folder, double chance, std::mt19937& random) const;

 private:
  struct Change {
    std::int64_t offset = 0;
    std::string bytes;  // none for a truncation
  };
  struct Contents {
    std::string synced;
    std::vector<Change> unsynced;
  };
  struct File;

  static void apply(const Change& change, std::string& bytes);
  /// The error that the next call is to give, or SQLITE_OK. Needs the lock.
  int count_call(int error, bool takes_space);

  static int open(sqlite3_vfs* vfs, const char* name, sqlite3_file* file, int flags, int* given_flags);
  static int remove(sqlite3_vfs* vfs, const char* name, int sync_folder);
  static int write(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset);
  static int truncate(sqlite3_file* file, sqlite3_int64 size);
  static int sync(sqlite3_file* file, int flags);

  sqlite3_vfs* real_;
  sqlite3_vfs vfs_;
  mutable std::mutex mutex_;
  std::map<std::string, Contents> files_;
  Fault fault_ = Fault::none;
  int calls_left_ = 0;
};

}  // namespace opflake::test
