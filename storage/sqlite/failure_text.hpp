#pragma once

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

/// Failures compressed for storage. That is done apart from storing them, so that it holds no lock.
class PackedFailures {
 public:
  explicit PackedFailures(std::span<const Failure> failures);
  /// What retention keeps in their place.
  explicit PackedFailures(std::span<const Finding> findings);

  /// The place of each failure, in order.
  std::vector<TextPlace> save(Db& db, Id run) const;

 private:
  struct Block {
    std::string packed;
    int lines = 0;
  };

  template <class Record>
  void pack(std::span<const Record> records);

  std::vector<Block> blocks_;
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
