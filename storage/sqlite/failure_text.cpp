#include "storage/sqlite/failure_text.hpp"

#include "storage/json/records.hpp"
#include "storage/secrets/mask.hpp"
#include "storage/sqlite/db.hpp"
#include "storage/sqlite/packing.hpp"

namespace opflake::store {

namespace {

std::size_t rough_size(const Failure& failure) {
  constexpr std::size_t kBesideText = 256;
  std::size_t size = failure.test.size() + failure.opcase.size() + failure.captured.size();
  for (const Attempt& attempt : failure.attempts) size += attempt.text.size() + kBesideText;
  return size;
}

std::size_t rough_size(const Finding& /*kept*/) { return 1024; }

template <class Record>
std::string packed_block(std::span<const Record> records) {
  std::string text;
  for (const Record& record : records) text.append(json::to_text(record)).push_back('\n');
  return compress(masked(std::move(text)));
}

}  // namespace

template <class Record>
void PackedFailures::pack(std::span<const Record> records) {
  // Large enough to find what failures share, and small enough to unpack for one of them.
  constexpr std::size_t kBlockBytes = 32 << 10;
  for (std::size_t size = kBlockBytes; const Record& record : records) {
    if (size >= kBlockBytes) {
      lines_.push_back(0);
      size = 0;
    }
    ++lines_.back();
    size += rough_size(record);
  }
  blocks_ = std::async(lines_.size() > 4 ? std::launch::async : std::launch::deferred, [records, lines = lines_] {
    std::vector<std::string> blocks;
    blocks.reserve(lines.size());
    for (std::size_t first = 0; const int count : lines)
      blocks.push_back(packed_block(records.subspan(std::exchange(first, first + count), count)));
    return blocks;
  });
}

PackedFailures::PackedFailures(std::span<const Failure> failures) { pack(failures); }

PackedFailures::PackedFailures(std::span<const Finding> findings) : holds_findings_(true) { pack(findings); }

std::vector<TextPlace> PackedFailures::places(Db& db) const {
  std::vector<TextPlace> places;
  // SQLite numbers a new row after the greatest.
  Id block = db.row<Id>("select coalesce(max(id), 0) from failure_block").value();
  for (const int lines : lines_) {
    ++block;
    for (int line = 0; line < lines; ++line) places.push_back({block, line});
  }
  return places;
}

void PackedFailures::save(Db& db, Id run) const {
  for (const std::string& block : blocks_.get())
    db.run("insert into failure_block values(null, ?, ?, ?)", run, holds_findings_, Bytes{block});
}

std::variant<Failure, Finding> FailureReader::read(Db& db, Id failure) {
  const auto place = db.row<TextPlace>("select block, line from failure where id = ?", failure).value();
  if (block_.id != place.block) {
    block_ = db.row<OpenBlock>("select id, holds_findings, lines from failure_block where id = ?", place.block).value();
    block_.lines = decompress(block_.lines);
  }
  std::string_view line = block_.lines;
  for (int skipped = 0; skipped < place.line; ++skipped) line.remove_prefix(line.find('\n') + 1);
  line = line.substr(0, line.find('\n'));
  // It may have been stored before its secret's shape was known.
  const std::string text = masked(std::string(line));
  if (block_.holds_findings) return json::from_text<Finding>(text);
  return json::from_text<Failure>(text);
}

}  // namespace opflake::store
