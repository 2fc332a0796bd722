#pragma once

#include <future>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "storage/model/finding.hpp"
#include "storage/model/run.hpp"

namespace opflake::store {

class Db;

/// Where a failure's text is.
struct TextPlace {
  Id block = 0;
  int line = 0;
};

/// Failures compressed for storage. Many are compressed on a thread of their own, while the caller stores their rows.
/// The records must outlive this.
class PackedFailures {
 public:
  explicit PackedFailures(std::span<const Failure> failures);
  /// What retention keeps in their place.
  explicit PackedFailures(std::span<const Finding> findings);

  /// The place of each failure, in order, that save() will give it in this transaction.
  std::vector<TextPlace> places(Db& db) const;
  void save(Db& db, Id run) const;

 private:
  template <class Record>
  void pack(std::span<const Record> records);

  std::vector<int> lines_;  // of each block
  std::shared_future<std::vector<std::string>> blocks_;
  bool holds_findings_ = false;
};

/// Reads failures back, keeping the last block open since neighbours are read together.
class FailureReader {
 public:
  /// The failure or, where retention has dropped its text, the finding that was kept.
  std::variant<Failure, Finding> read(Db& db, Id failure);

 private:
  struct OpenBlock {
    Id id = 0;
    bool holds_findings = false;
    std::string lines;
  };
  OpenBlock block_;
};

}  // namespace opflake::store
