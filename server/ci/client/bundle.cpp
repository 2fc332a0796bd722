#include "server/ci/client/bundle.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <unistd.h>

#include <memory>
#include <set>

#include "server/ingest/archive.hpp"
#include "server/ingest/upload.hpp"
#include "server/system/files.hpp"
#include "storage/model/errors.hpp"
#include "storage/secrets/own_secrets.hpp"

namespace opflake::ci {
namespace {

namespace fs = std::filesystem;

class Packer {
 public:
  explicit Packer(bool as_tar) {
    check(as_tar ? archive_write_set_format_gnutar(get()) : archive_write_set_format_raw(get()));
    check(archive_write_add_filter_zstd(get()));
    check(archive_write_set_filter_option(get(), "zstd", "compression-level", "1"));
    check(archive_write_set_bytes_in_last_block(get(), 1));
    const auto append = [](archive* /*writer*/, void* target, const void* bytes, std::size_t size) -> la_ssize_t {
      static_cast<std::string*>(target)->append(static_cast<const char*>(bytes), size);
      return size;
    };
    check(archive_write_open(get(), &packed_, nullptr, append, nullptr));
  }

  void add(const std::string& name, std::string_view bytes) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_filetype(entry.get(), AE_IFREG);
    archive_entry_set_perm(entry.get(), 0644);
    archive_entry_set_size(entry.get(), bytes.size());
    check(archive_write_header(get(), entry.get()));
    if (!bytes.empty()) check(archive_write_data(get(), bytes.data(), bytes.size()));
  }

  std::string finish() {
    check(archive_write_close(get()));
    return std::move(packed_);
  }

 private:
  archive* get() { return writer_.get(); }

  void check(la_ssize_t result) {
    if (result < ARCHIVE_WARN) throw std::runtime_error(fmt::format("cannot pack: {}", archive_error_string(get())));
  }

  std::string packed_;
  std::unique_ptr<archive, decltype(&archive_write_free)> writer_{archive_write_new(), archive_write_free};
};

// In order of name, and without what is hidden, such as .git.
std::set<fs::path> files_in(const fs::path& folder) try {
  std::set<fs::path> files;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      files.insert(entry->path());
    }
    if (files.size() > ingest::UnpackBudget::kMostEntries) {
      throw LimitError(fmt::format("{} holds over {} files", folder.string(), ingest::UnpackBudget::kMostEntries));
    }
  }
  if (files.empty()) throw InputError(folder.string() + " holds no files");
  return files;
} catch (const fs::filesystem_error& error) {
  throw InputError(fmt::format("cannot read {}: {}", folder.string(), error.code().message()));
}

// A packed file is sent as it is, unless it holds a secret. Then its members take its place.
bool add_masked(UploadFile file, const OwnSecrets& secrets, ingest::UnpackBudget& budget, int depth,
                std::vector<UploadFile>& files) {
  bool found = false;
  if (!ingest::is_packed(file.bytes)) {
    found = secrets.mask(file.bytes);
  } else if (!secrets.empty() && depth < ingest::UnpackBudget::kDeepest) {
    std::vector<UploadFile> members;
    ingest::unpack(file.bytes, budget, [&](ingest::PackedFile member) {
      const std::string name = member.name.empty() ? file.name : file.name + "/" + member.name;
      found = add_masked({name, std::move(member.bytes)}, secrets, budget, depth + 1, members) || found;
    });
    if (found) std::ranges::move(members, std::back_inserter(files));
    if (found) return true;
  }
  files.push_back(std::move(file));
  return found;
}

}  // namespace

std::vector<fs::path> files_named_by(std::span<const std::string> paths) {
  std::vector<fs::path> files;
  std::set<fs::path> seen;
  std::error_code unreadable;  // reading it will say why
  ingest::UnpackBudget budget;
  for (const fs::path path : paths) {
    for (const fs::path& file : fs::is_directory(path, unreadable) ? files_in(path) : std::set{path}) {
      if (!seen.insert(fs::absolute(file).lexically_normal()).second) continue;
      if (fs::is_regular_file(file, unreadable)) budget.spend(fs::file_size(file));
      files.push_back(file);
    }
  }
  return files;
}

std::vector<UploadFile> read_files(std::span<const fs::path> files) {
  std::vector<UploadFile> all;
  for (const fs::path& file : files) all.push_back({file.lexically_normal().relative_path(), read_file(file)});
  return all;
}

std::string bundle(std::vector<UploadFile> files) {
  const OwnSecrets secrets(environ);
  ingest::UnpackBudget budget;
  std::vector<UploadFile> masked;
  for (UploadFile& file : files) add_masked(std::move(file), secrets, budget, 0, masked);
  // The console's name says what it is.
  const bool alone = masked.size() == 1 && masked[0].name != ingest::kConsoleFile;
  if (alone && (masked[0].bytes.empty() || ingest::is_packed(masked[0].bytes))) return std::move(masked[0].bytes);
  Packer packer(!alone);
  for (const UploadFile& file : masked) packer.add(file.name, file.bytes);
  return packer.finish();
}

}  // namespace opflake::ci
