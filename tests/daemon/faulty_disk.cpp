#include "tests/daemon/faulty_disk.hpp"

#include <fstream>

#include "server/system/files.hpp"

namespace opflake::test {
namespace {

constexpr std::size_t kSector = 512;

FaultyDisk* the_disk = nullptr;

}  // namespace

/// Lies after the real VFS's file, whose table of methods is replaced by this one. So the calls that change nothing
/// need no forwarding.
struct FaultyDisk::File {
  sqlite3_io_methods methods;
  const sqlite3_io_methods* real;
  const char* name;

  static File& of(sqlite3_file* file) {
    return *reinterpret_cast<File*>(reinterpret_cast<char*>(file) + the_disk->real_->szOsFile);
  }
};

FaultyDisk::FaultyDisk() : real_(sqlite3_vfs_find(nullptr)), vfs_(*real_) {
  the_disk = this;
  vfs_.zName = "faulty";
  vfs_.szOsFile += sizeof(File);
  vfs_.xOpen = open;
  vfs_.xDelete = remove;
  sqlite3_vfs_register(&vfs_, 1);
}

FaultyDisk::~FaultyDisk() {
  sqlite3_vfs_unregister(&vfs_);
  sqlite3_vfs_register(real_, 1);
  the_disk = nullptr;
}

void FaultyDisk::arm(Fault fault, int call) {
  const std::scoped_lock lock(mutex_);
  fault_ = fault;
  calls_left_ = call;
}

bool FaultyDisk::has_struck() const {
  const std::scoped_lock lock(mutex_);
  return fault_ != Fault::none && calls_left_ <= 0;
}

void FaultyDisk::mend() {
  const std::scoped_lock lock(mutex_);
  fault_ = Fault::error;
}

int FaultyDisk::count_call(int error, bool takes_space) {
  if (fault_ == Fault::none || --calls_left_ > 0) return SQLITE_OK;
  if (fault_ == Fault::full) return takes_space ? SQLITE_FULL : SQLITE_OK;
  return fault_ == Fault::power_cut || calls_left_ == 0 ? error : SQLITE_OK;
}

void FaultyDisk::apply(const Change& change, std::string& bytes) {
  const std::size_t end = change.offset + change.bytes.size();
  bytes.resize(change.bytes.empty() ? end : std::max(end, bytes.size()));
  bytes.replace(change.offset, change.bytes.size(), change.bytes);
}

void FaultyDisk::copy_remains(const std::filesystem::path& folder, double chance, std::mt19937& random) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, contents] : files_) {
    std::string bytes = contents.synced;
    for (Change change : contents.unsynced) {
      if (!std::bernoulli_distribution(chance)(random)) continue;
      if (const std::size_t sectors = change.bytes.size() / kSector; chance < 1 && sectors > 1 && random() % 4 == 0)
        change.bytes.resize((1 + random() % sectors) * kSector);
      apply(change, bytes);
    }
    std::ofstream(folder / std::filesystem::path(name).filename(), std::ios::binary) << bytes;
  }
}

int FaultyDisk::open(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* given_flags) {
  const int status = the_disk->real_->xOpen(the_disk->real_, name, file, flags, given_flags);
  if (status != SQLITE_OK || name == nullptr) return status;  // a temporary file has no name
  File& wrapped = File::of(file) = {*file->pMethods, file->pMethods, name};
  wrapped.methods.xWrite = write;
  wrapped.methods.xTruncate = truncate;
  wrapped.methods.xSync = sync;
  file->pMethods = &wrapped.methods;
  const std::scoped_lock lock(the_disk->mutex_);
  // Only before SQLite has locked it, since closing any descriptor of a file drops the process's locks on it.
  if (!the_disk->files_.contains(name)) the_disk->files_[name].synced = read_file(name);
  return status;
}

int FaultyDisk::remove(sqlite3_vfs* /*vfs*/, const char* name, int /*sync_folder*/) {
  const std::scoped_lock lock(the_disk->mutex_);
  if (const int error = the_disk->count_call(SQLITE_IOERR_DELETE, false)) return error;
  the_disk->files_.erase(name);
  return the_disk->real_->xDelete(the_disk->real_, name, 0);
}

int FaultyDisk::write(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
  const std::scoped_lock lock(the_disk->mutex_);
  if (const int error = the_disk->count_call(SQLITE_IOERR_WRITE, true)) return error;
  the_disk->files_[File::of(file).name].unsynced.push_back(
      {offset, std::string(static_cast<const char*>(bytes), size)});
  return File::of(file).real->xWrite(file, bytes, size, offset);
}

int FaultyDisk::truncate(sqlite3_file* file, sqlite3_int64 size) {
  const std::scoped_lock lock(the_disk->mutex_);
  if (const int error = the_disk->count_call(SQLITE_IOERR_TRUNCATE, false)) return error;
  the_disk->files_[File::of(file).name].unsynced.push_back({size});
  return File::of(file).real->xTruncate(file, size);
}

// The real disk is not synced, which would only make the tests slow.
int FaultyDisk::sync(sqlite3_file* file, int /*flags*/) {
  const std::scoped_lock lock(the_disk->mutex_);
  if (const int error = the_disk->count_call(SQLITE_IOERR_FSYNC, false)) return error;
  Contents& contents = the_disk->files_[File::of(file).name];
  for (const Change& change : std::exchange(contents.unsynced, {})) apply(change, contents.synced);
  return SQLITE_OK;
}

}  // namespace opflake::test
