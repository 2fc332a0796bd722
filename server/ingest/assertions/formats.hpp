#pragma once

#include <optional>
#include <string_view>

#include "server/ingest/assertions/lines.hpp"
#include "server/ingest/text/scan.hpp"
#include "storage/model/evidence.hpp"

namespace opflake::ingest {

/// Reads the assertion that starts on the current line, if it is of this format, and moves to its last line.
using Format = std::optional<Comparison>(Lines&);

Format torch_close, torch_legacy, torch_gradcheck;
Format numpy_assertion, numpy_ulp, mxnet_assertion, paddle_output, paddle_gradient;
Format python_assert, unittest_assertion;
Format gtest_near, gtest_equality, gtest_order, gtest_predicate, element_list, gmock_matcher;
Format catch2_expansion, boost_check;
Format element_report, benchdnn_element, ggml_error, xla_near, worded_bound;

Format rust_approx, testify_bound, julia_test, testthat_expectation, doctest_values, gromacs_reference, highway_lane,
    blas_table, lapack_ratios;

/// Figures in ordinary wording. Any line may look like that, so outside a failed assertion it asks for more.
std::optional<Comparison> worded_figures(Lines& lines, bool in_assertion);

/// Reads a bracketed tensor that starts in `text`, a part of the current line, and moves to its last line. It has no
/// values if there is none.
PrintedTensor read_tensor(std::string_view text, Lines& lines);

/// The same, for a tensor that lies wholly in `text`.
PrintedTensor read_tensor(std::string_view text);

/// If the line starts with one of the labels and `tensor` is still empty, reads what follows into it.
bool read_labelled(Lines& lines, std::initializer_list<std::string_view> labels, PrintedTensor& tensor);

/// Whether a printed number, or a list, is anything but an integer.
inline bool is_real(std::string_view printed) { return printed.find_first_of(".eEnN[{") != std::string_view::npos; }

/// A comparison of two numbers.
Comparison compare_pair(Framework framework, double expected, double actual, std::optional<double> bound = {});

/// Two printed values that had to be equal, if both are numbers or lists of numbers.
std::optional<Comparison> compare_printed(Framework framework, std::string_view expected, std::string_view actual);

/// Two texts that differ only in real numbers, such as two printed records.
std::optional<Comparison> compare_aligned(std::string_view expected, std::string_view actual);

/// `left relation right`, which did not hold.
std::optional<Comparison> compare_order(Framework framework, double left, std::string_view relation, double right);

}  // namespace opflake::ingest
