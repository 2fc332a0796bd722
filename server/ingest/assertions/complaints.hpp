#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/ingest/assertions/lines.hpp"
#include "server/ingest/assertions/signs.hpp"
#include "storage/model/evidence.hpp"

namespace opflake::ingest {

/// Keeps account of an attempt's failed assertions and exceptions, so that figures or a sign of trouble that explain
/// one of them are not taken to explain the others.
class Complaints {
 public:
  explicit Complaints(Evidence& evidence) : evidence_(evidence) {}

  /// Opens a complaint if the line begins one.
  void read(const Lines& lines);

  /// From here on the text is what the test printed, and not why it failed.
  void begin_captured_output();
  bool in_captured_output() const { return captured_; }

  bool awaits_figures() const { return open_ && all_.back().assertion && !all_.back().measured; }
  std::size_t count() const { return all_.size(); }
  void add_figures();
  void add_sign(Stop stop, std::string_view line);
  /// After the last line.
  void add_exit(ExitSign exit);

  /// Notes in the evidence what is left unexplained. `counts_rounds`: see ContextReader.
  void finish(bool counts_rounds);

 private:
  struct Complaint {
    std::string_view line;
    bool assertion = true;
    bool measured = false;
    bool has_sign = false;
    std::string wording;
  };

  void open(const Lines& lines);
  void note_unmeasured();
  void weigh_sign();

  Evidence& evidence_;
  std::vector<Complaint> all_;
  std::string_view trouble_;  // the first line with a sign of infrastructure trouble, wherever it stands
  std::string_view logged_;   // the end of the latest sign outside any complaint
  std::string exit_;          // how the process ended, in words
  bool open_ = false;         // the current line belongs to the last complaint
  bool captured_ = false;
  bool loose_figures_ = false;  // printed before the check that they fail
  bool fault_ = false;          // a signal that the program did not raise itself
  bool terminating_ = false;    // an uncaught C++ exception is about to abort it
};

}  // namespace opflake::ingest
