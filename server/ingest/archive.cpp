#include "server/ingest/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <memory>
#include <utility>
#include <vector>

#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "storage/model/errors.hpp"

namespace opflake::ingest {
namespace {

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

// pzstd begins with a skippable frame.
bool is_zstd(std::string_view bytes) { return starts_with_any(bytes, {"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"}); }

std::string archive_reason(archive* reader) {
  const char* reason = archive_error_string(reader);
  return valid_utf8(fmt::format("damaged or cut-off archive: {}", reason != nullptr ? reason : "unexpected end"));
}

// libarchive gives a name that is not ASCII only under a UTF-8 locale.
class Utf8Locale {
 public:
  Utf8Locale() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(utf8);
  }
  Utf8Locale(const Utf8Locale&) = delete;
  ~Utf8Locale() { uselocale(previous_); }

 private:
  locale_t previous_;
};

void read_entry(archive* reader, UnpackBudget& budget, PackedFile& file) {
  // Pieces, joined once: a string that doubles would need three times the limit.
  constexpr std::size_t kLargestPiece = 4 << 20;
  std::vector<std::string> pieces;
  std::size_t total = 0;
  for (std::size_t room = 16 << 10;; room = std::min(2 * room, kLargestPiece)) {
    std::string piece(room, '\0');
    const la_ssize_t size = archive_read_data(reader, piece.data(), room);
    if (size < 0) file.error = archive_reason(reader);
    if (size <= 0) break;
    budget.spend(size);
    total += size;
    piece.resize(size);
    pieces.push_back(std::move(piece));
  }
  file.bytes.reserve(total);
  for (std::string& piece : pieces) file.bytes += std::exchange(piece, {});
}

}  // namespace

void UnpackBudget::spend(std::size_t size) {
  if (size > bytes) throw LimitError(fmt::format("the upload is over {} MiB when unpacked", kMostBytes >> 20));
  bytes -= size;
}

bool is_packed(std::string_view bytes) {
  const bool zip = starts_with_any(bytes, {"PK\x03\x04", "PK\x05\x06"});
  const bool tar = bytes.size() >= 512 && bytes.substr(257, 5) == "ustar" && has(bytes.substr(0, 257), {"\0", 1});
  return is_gzip(bytes) || is_zstd(bytes) || zip || tar;
}

void unpack(std::string_view bytes, UnpackBudget& budget, const std::function<void(PackedFile)>& visit) {
  const Utf8Locale locale;
  const std::unique_ptr<archive, decltype(&archive_read_free)> owner(archive_read_new(), archive_read_free);
  archive* reader = owner.get();
  // One layer at a time, so that every layer's output is counted against the budget.
  if (is_gzip(bytes)) {
    archive_read_append_filter(reader, ARCHIVE_FILTER_GZIP);
    archive_read_support_format_raw(reader);
  } else if (is_zstd(bytes)) {
    archive_read_append_filter(reader, ARCHIVE_FILTER_ZSTD);
    archive_read_support_format_raw(reader);
  } else {
    archive_read_support_format_zip(reader);
    archive_read_support_format_tar(reader);
  }
  if (archive_read_open_memory(reader, bytes.data(), bytes.size()) != ARCHIVE_OK)
    throw InputError(archive_reason(reader));
  for (bool first = true;; first = false) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(reader, &entry);
    if (status == ARCHIVE_EOF) return;
    if (status < ARCHIVE_WARN) {
      if (first) throw InputError(archive_reason(reader));
      return visit({.name = "(the rest of the archive)", .error = archive_reason(reader)});
    }
    if (budget.entries-- == 0) {
      throw LimitError(fmt::format("the upload has more than {} archive entries", UnpackBudget::kMostEntries));
    }
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    PackedFile file;
    if (archive_format(reader) != ARCHIVE_FORMAT_RAW) {
      const char* name = archive_entry_pathname(entry);
      file.name = valid_utf8(name != nullptr && *name != '\0' ? std::string(name).substr(0, 512) : "(unnamed)");
    }
    read_entry(reader, budget, file);
    visit(std::move(file));
  }
}

}  // namespace opflake::ingest
