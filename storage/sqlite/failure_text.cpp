#include "storage/sqlite/failure_text.hpp"

#include "storage/json/records.hpp"
#include "storage/secrets/mask.hpp"
#include "storage/sqlite/db.hpp"
#include "storage/sqlite/packing.hpp"

namespace opflake::store {

template <class Record>
void PackedFailures::pack(std::span<const Record> records) {
  // Large enough to find what failures share, and small enough to unpack for one of them.
  constexpr std::size_t kBlockBytes = 32 << 10;
  std::string text;
  int lines = 0;
  for (const Record& record : records) {
    text.append(json::to_text(record)).push_back('\n');
    ++lines;
    if (text.size() < kBlockBytes && &record != &records.back()) continue;
    blocks_.push_back({compress(masked(std::move(text))), std::exchange(lines, 0)});
    text.clear();
  }
}

PackedFailures::PackedFailures(std::span<const Failure> failures) { pack(failures); }

PackedFailures::PackedFailures(std::span<const Finding> findings) : holds_findings_(true) { pack(findings); }

std::vector<TextPlace> PackedFailures::save(Db& db, Id run) const {
  std::vector<TextPlace> places;
  for (const Block& block : blocks_) {
    const Id id =
        db.insert("insert into failure_block values(null, ?, ?, ?)", run, holds_findings_, Bytes{block.packed});
    for (int line = 0; line < block.lines; ++line) places.push_back({id, line});
  }
  return places;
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
