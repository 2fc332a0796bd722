#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "storage/model/evidence.hpp"

namespace opflake::ingest {

/// Reads what surrounds a test's assertions: its op, dtype and seed, and how to run it again.
class ContextReader {
 public:
  ContextReader(std::string_view test, Evidence& evidence);

  void read(std::string_view line);
  /// A line of the test's own code, as pytest lists it.
  void read_source(std::string_view line);
  /// A frame of a traceback, and its line of source.
  void read_frame(std::string_view place, std::string_view source);
  void finish();
  /// Once the failed checks are known.
  void find_what_is_checked();

  /// The finite difference that was logged for the next assertion.
  std::optional<FiniteDifference> take_gradient() { return std::exchange(gradient_, {}); }

  /// Whether the failed assertion's message is the counter of a loop that does the same thing in every round.
  bool counts_rounds() const { return counts_rounds_; }

 private:
  void read_library_remark(std::string_view line);
  void read_harness(std::string_view line);
  void read_parameters(std::string_view line);
  void read_seed(std::string_view line);
  void read_layer_gradient(std::string_view line);

  std::string_view test_;
  Evidence& evidence_;
  std::optional<Dtype> mentioned_dtype_;
  std::optional<FiniteDifference> gradient_;
  std::string_view failing_call_;
  std::string_view counter_;
  std::string_view short_frame_;  // "test_a.py:7: in test_b", whose source comes next
  bool several_dtypes_ = false;
  bool counts_rounds_ = false;
};

}  // namespace opflake::ingest
