#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "server/ingest/text/scan.hpp"
#include "storage/model/evidence.hpp"

namespace opflake::ingest {

/// A position in an attempt's text.
struct Lines {
  std::string_view line;  // trimmed, without pytest's margin
  std::string_view raw;
  std::string_view rest;

  bool next();

  /// Offers the following lines to `read`, and moves past the last that it takes. It stops after `patience` lines in a
  /// row that are not taken, or where another complaint begins. `read` may move its copy on.
  template <class Read>
  void read_on(int patience, Read read) {
    int left = patience;
    for (Lines ahead = *this; left > 0 && ahead.next() && !ahead.starts_complaint();) {
      if (read(ahead)) {
        *this = ahead;
        left = patience;
      } else {
        --left;
      }
    }
  }

  bool starts_complaint() const;
};

/// Reads the assertion that starts on the current line, if it is of this format, and moves to its last line.
using Format = std::optional<Comparison>(Lines&);

Format torch_close, torch_legacy, torch_gradcheck, numpy_assertion, numpy_ulp, mxnet_assertion, paddle_output,
    paddle_gradient, python_assert, unittest_assertion;
Format gtest_near, gtest_equality, gtest_order, gmock_matcher, element_list, catch2_expansion, boost_check,
    element_report, benchdnn_element, ggml_error, worded_bound;

/// Reads a bracketed tensor that starts in `text`, a part of the current line, and moves to its last line.
std::optional<PrintedTensor> read_tensor(std::string_view text, Lines& lines);

/// If the line starts with one of the labels and `tensor` is still empty, reads what follows into it.
bool read_labelled(Lines& lines, std::initializer_list<std::string_view> labels, PrintedTensor& tensor);

/// Whether one word, in lower case, names a dtype: "float32", "bf16", "uint8".
std::optional<Dtype> dtype_named(std::string_view word);

/// The narrowest dtype that the words of a name or a line give, but f64 before f32.
std::optional<Dtype> dtype_in(std::string_view text);

/// The op and how its error grows, from a test's name or a call.
void read_op(std::string_view text, Evidence& evidence);

/// A comparison of two numbers.
Comparison compare_pair(Framework framework, double expected, double actual, std::optional<double> bound = {});

/// Two printed values that had to be equal, if both are numbers.
std::optional<Comparison> compare_printed(Framework framework, std::string_view expected, std::string_view actual);

/// `left relation right`, which did not hold.
std::optional<Comparison> compare_order(Framework framework, double left, std::string_view relation, double right);

}  // namespace opflake::ingest
