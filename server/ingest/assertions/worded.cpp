// Figures in ordinary wording, as a test's own message or an unknown harness gives them: "got 1.5, want 1.25", or
// "relative error 5.2e-06 greater than 5e-06". A number's meaning is read from the words before it.

#include <algorithm>
#include <array>
#include <unordered_map>

#include "server/ingest/assertions/formats.hpp"

namespace opflake::ingest {
namespace {

enum class Meaning {
  none,
  filler,
  actual,
  expected,
  error,
  bound,
  rtol,
  unequal,
  relative,
  absolute,
  ulp,
  unit,
  difference,
  above,
  below,
  between,
  digits,
  delta,
  greatest
};

constexpr std::pair<Meaning, std::string_view> kLabelWords[] = {
    {Meaning::filler, "is of be to the a an value values than or equal max maximum min it as found are by variance"},
    {Meaning::actual,
     "got actual result computed calculated obtained test was have has output out left lhs received observed returned "
     "current simd optimized opt data1 in1 value1 candidate gives"},
    {Meaning::expected,
     "expected expect expecting expects exp want wanted reference ref benchmark golden gold desired target baseline "
     "correct "
     "should right rhs exact scalar naive data2 in2 value2 truth instead"},
    {Meaning::error,
     "diff diffs difference differences differ differs err error errors relerr maxerr maxdiff reldiff absdiff abserr "
     "rdiff "
     "residual resid deviation distance dist discrepancy delta drift rmse rms mae mse nmse off"},
    {Meaning::bound,
     "tol tolerance atol abstol thresh threshold limit bound eps epsilon margin allowed allowable permitted exceeds "
     "exceeded "
     "exceed greater larger above within precision accuracy less below > >= <= < +/- +-"},
    {Meaning::rtol, "rtol reltol"},
    {Meaning::unequal, "vs versus != ~="},
    {Meaning::relative, "rel relative relerr reldiff rdiff"},
    {Meaning::absolute, "abs absolute absdiff abserr"},
    {Meaning::difference, "diff difference maxdiff"},
    {Meaning::above, "> >= exceeds greater"},
    {Meaning::ulp, "ulp ulps"},
    {Meaning::below, "< <= less below"},
    {Meaning::between, "between"},
    {Meaning::digits, "precision accuracy"},
    {Meaning::delta, "delta"},
    {Meaning::greatest, "max maximum"},
    {Meaning::unit,
     "s ms us ns sec seconds bytes items elements rows columns tests times dims dimensions arguments calls out"},
};

// A word may have several labels, one bit for each.
unsigned labels_of(std::string_view word) {
  static const auto labels = [] {
    std::unordered_map<std::string_view, unsigned> by_word;
    for (auto [label, words] : kLabelWords) {
      while (!words.empty()) by_word[take_until(words, ' ')] |= 1U << static_cast<int>(label);
    }
    return by_word;
  }();
  std::array<char, 16> lower;
  if (word.size() > lower.size()) return 0;
  std::ranges::transform(word, lower.begin(), [](char c) { return is_letter(c) ? static_cast<char>(c | 0x20) : c; });
  const auto found = labels.find({lower.data(), word.size()});
  return found == labels.end() ? 0 : found->second;
}

constexpr bool is(unsigned labels, Meaning label) { return (labels & (1U << static_cast<int>(label))) != 0; }

/// The labelled numbers of a few neighbouring lines.
struct Figures {
  std::string actual;  // as printed: a number or a list
  std::string expected;
  std::optional<double> error;
  std::optional<double> relative;
  std::optional<double> bound;
  std::optional<double> rtol;
  std::optional<double> under_bound;  // a figure of no known meaning, on the left of "<"
  std::optional<double> ulps;
  std::optional<double> most_ulps;
  unsigned error_labels = 0;
  std::vector<std::string> assigned;  // reals under names of no known meaning
};

/// Adds one line's numbers to the figures.
class WordReader {
 public:
  WordReader(std::string_view line, Figures& figures) : rest_(line.substr(0, 4096)), figures_(figures) {
    if (skip(rest_, "is:")) label_ = Meaning::actual;
  }

  /// Returns whether the line added any, and repeated none: a repeat begins the next element.
  bool read() {
    while (!(rest_ = trim_front(rest_)).empty()) {
      if (!read_value()) read_word();
    }
    return added_ && !repeated_;
  }

 private:
  void read_word() {
    const auto is_sign = [](char c) { return has("<>=!+/-~", {&c, 1}); };
    const bool signs = is_sign(rest_.front());
    std::size_t size = 1;
    if (skip(rest_, "±")) return note(labels_of("+-"));
    // Parts of "max_abs_err" and "maxAbsErr" are words.
    const auto continues = [&](char c) {
      return signs ? is_sign(c) && !starts_number(rest_.substr(size))
                   : is_digit(c) || (is_letter(c) && (c >= 'a' || rest_[size - 1] < 'a'));
    };
    const bool word = signs || is_letter(rest_.front()) || is_digit(rest_.front());
    while (word && size < rest_.size() && continues(rest_[size])) ++size;
    const std::string_view token = rest_.substr(0, size);
    rest_.remove_prefix(size);
    // A subscript, a line number, or the rest of a name.
    if (word && !signs && rest_.starts_with('[') && rest_.find(']') < 12 && !has(before(rest_, "]"), "."))
      rest_ = after(rest_, "]");
    if (token == "_" || token == ".")
      rest_.remove_prefix(std::min(rest_.find_first_not_of("0123456789.:"), rest_.size()));
    if (token == "," || token == ";" || (token == "[" && label_ == Meaning::between)) label_ = Meaning::none;
    if (token == ")" && !figures_.actual.empty() && !figures_.expected.empty()) label_ = Meaning::none;
    // "expected 21 to be 22"
    if ((token == "be" || token == "equal") && label_ == Meaning::none && figures_.actual.empty() &&
        !figures_.expected.empty()) {
      std::swap(figures_.actual, figures_.expected);
      label_ = Meaning::expected;
    }
    if (word && token != "=") note(labels_of(token));
    // "the difference between 1.5 and 1.25 is 0.25"
    if (is(labels_of(token), Meaning::between) && label_ == Meaning::error) label_ = Meaning::between;
    if (token == "and" && previous_label_ == Meaning::between) label_ = Meaning::expected;
    assigned_ = token == "=";
    if (token == ":") strangers_ = 1;
  }

  static bool starts_number(std::string_view text) {
    return text.size() > 1 && text.front() == '-' && is_digit(text[1]);
  }

  void note(unsigned labels) {
    modifiers_ |= labels;
    line_labels_ |= labels;
    for (const Meaning label :
         {Meaning::unequal, Meaning::rtol, Meaning::bound, Meaning::error, Meaning::expected, Meaning::actual}) {
      if (!is(labels, label)) continue;
      // "expected result", "allowed error", "the difference was"
      const bool qualified = label_ != Meaning::none &&
                             (label == Meaning::actual || (label == Meaning::error && label_ == Meaning::bound));
      if (label == Meaning::error && label_ == Meaning::expected)
        label_ = Meaning::bound;
      else if (!qualified)
        label_ = label;
      return;
    }
    if (labels == 0 && ++strangers_ > (label_ == Meaning::error ? 1 : 0)) label_ = Meaning::none;
    if (labels != 0 || label_ == Meaning::none) strangers_ = 0;
  }

  bool read_value() {
    std::string_view rest = rest_;
    std::optional<double> number;
    if (rest.starts_with('[') || rest.starts_with('{')) {
      const PrintedTensor list = read_tensor(rest);
      if (!list.complete || (label_ != Meaning::actual && label_ != Meaning::expected)) return false;
      const std::size_t depth = rest.find_first_not_of("[{");
      rest = after(rest, std::string(depth, rest.front() == '[' ? ']' : '}'));
      if (rest.data() == nullptr) return false;
    } else if (number = take_number(rest); !number || (rest.starts_with('.') && rest.size() > 1 && is_digit(rest[1]))) {
      return false;
    }
    const std::string_view printed = rest_.substr(0, rest_.size() - rest.size());
    const unsigned next = labels_of(leading_name(trim_front(rest)));
    // A count of something, or a term of an expression in the test's source.
    const bool term = starts_with_any(rest, {" + ", " * ", " / ", "*"}) ||
                      (rest.starts_with(" - ") && rest.size() > 3 && is_digit(rest[3]));
    const bool counted = term || (is(next, Meaning::unit) && !has_any(trim_front(rest).substr(0, 8), {"=", ":"}));
    rest_ = rest;
    modifiers_ |= is(next, Meaning::ulp) ? next : 0;
    if (rest.starts_with('%') && number) *number /= 100;
    if (!counted && !rest.starts_with('/')) place(printed, number);
    previous_ = counted ? "" : printed;
    previous_label_ = label_;
    label_ = Meaning::none;
    modifiers_ = 0;
    return true;
  }

  void place(std::string_view printed, std::optional<double> number) {
    const bool relative = is(modifiers_, Meaning::relative);
    const bool real = is_real(printed);
    // "tolerance (rel = 1e-3, abs = 1e-5)"
    if (label_ == Meaning::none && (relative || is(modifiers_, Meaning::absolute)) &&
        (previous_label_ == Meaning::error || previous_label_ == Meaning::bound))
      label_ = previous_label_;
    // "ulp 6 max ulp 4"
    if (label_ == Meaning::none && is(modifiers_, Meaning::ulp) && !figures_.actual.empty())
      set(is(modifiers_, Meaning::greatest) ? figures_.most_ulps : figures_.ulps, number);
    if (!real && is(modifiers_, Meaning::digits)) return;
    // "past tolerance: 9.01 vs. 9" gives no bound.
    if (label_ == Meaning::unequal && previous_label_ == Meaning::bound) figures_.bound.reset();
    if (label_ == Meaning::unequal && previous_label_ == Meaning::error) figures_.error.reset();
    if (label_ == Meaning::none && assigned_ && real) figures_.assigned.emplace_back(printed);
    // "Test 3: expected 1.5, got 1.25"
    for (const auto& [label, side] :
         {std::pair(Meaning::actual, &figures_.actual), {Meaning::expected, &figures_.expected}}) {
      if (label_ == label && !is_real(*side) && (real || added_)) side->clear();
    }
    // "1.9e-11 > 1e-11"
    if (label_ == Meaning::bound && real && is_real(previous_) && previous_label_ == Meaning::none && !figures_.error &&
        !figures_.relative) {
      std::string_view figure = previous_;
      if (is(modifiers_, Meaning::above))
        set(is(line_labels_, Meaning::relative) ? figures_.relative : figures_.error, take_number(figure));
      if (is(modifiers_, Meaning::below)) figures_.under_bound = take_number(figure);
    }
    if (label_ == Meaning::actual || label_ == Meaning::between) set(figures_.actual, printed);
    if (label_ == Meaning::expected || (label_ == Meaning::unequal && !previous_.empty())) {
      // "f(x) = 1.5, want 1.25"
      if (figures_.actual.empty() &&
          (label_ == Meaning::unequal || (has(previous_, ".") && !has_any(rest_, {"got", "actual", "was"}))))
        figures_.actual = previous_;
      set(figures_.expected, printed);
    }
    // "ERROR: 3" is a code.
    if (label_ == Meaning::error && (real || is(modifiers_, Meaning::ulp) || is(modifiers_, Meaning::absolute) ||
                                     is(modifiers_, Meaning::difference))) {
      set(relative ? figures_.relative : figures_.error, number);
      figures_.error_labels |= modifiers_;
    }
    if (label_ == Meaning::bound || label_ == Meaning::rtol) {
      const bool of_relative = label_ == Meaning::rtol || (relative && !is(modifiers_, Meaning::error));
      if (!figures_.bound || of_relative) set(of_relative ? figures_.rtol : figures_.bound, number);
    }
  }

  template <class Figure, class Value>
  void set(Figure& figure, const Value& value) {
    if (figure != Figure()) {
      repeated_ |= !added_;
      return;
    }
    figure = value;
    added_ = true;
  }

  std::string_view rest_;
  Figures& figures_;
  Meaning label_ = Meaning::none;
  unsigned modifiers_ = 0;  // of every word since the last number
  int strangers_ = 0;       // words of no meaning since the label
  unsigned line_labels_ = 0;
  std::string_view previous_;
  Meaning previous_label_ = Meaning::none;
  bool assigned_ = false;  // the last token was "="
  bool added_ = false;
  bool repeated_ = false;
};

std::optional<Comparison> compare_figures(Figures figures) {
  std::optional<Comparison> values = compare_printed(Framework::generic, figures.expected, figures.actual);
  // A "delta" that is less than the values differ by is what was allowed.
  if (is(figures.error_labels, Meaning::delta) && !figures.bound && values && figures.error &&
      values->error > 2 * *figures.error)
    figures.bound = std::exchange(figures.error, {});
  if (!figures.error && !figures.relative && figures.ulps && figures.most_ulps) {
    std::tie(figures.error, figures.bound) = std::pair(figures.ulps, figures.most_ulps);
    figures.error_labels = labels_of("ulp");
  }
  const std::optional<double> allowed = figures.bound ? figures.bound : figures.rtol;
  const bool relative = figures.relative && (!figures.error || (allowed && !(std::abs(*figures.error) > *allowed)));
  const std::optional<double> stated = relative ? figures.relative : figures.error;
  if (!stated) {
    if (!values) return values;
    const bool exceeded = !values->error || !(values->error <= figures.bound);
    (exceeded ? values->bound : values->rtol) = figures.bound;
    if (figures.rtol) values->rtol = figures.rtol;
    return values;
  }
  // Figures that meet their bound are not why it failed.
  if (allowed && std::abs(*stated) <= *allowed) return std::nullopt;
  Comparison found = values.value_or(Comparison());
  const bool of_values = values && (!values->error || std::abs(*values->error / *stated) > 0.5);
  // Two values may print alike, where the error has more digits.
  if (!found.error && found.expected.values.size() == 1) found.expected = found.actual = {};
  found.metric = of_values || is(figures.error_labels, Meaning::absolute) ? Metric::absolute : Metric::figure;
  if (relative) found.metric = Metric::relative;
  if (is(figures.error_labels, Meaning::ulp)) found.metric = Metric::ulp;
  found.error = std::abs(*stated);
  found.bound = allowed;
  found.integers = found.integers && !(allowed > 0);
  if (!relative) found.relative = figures.relative;
  if (!relative && figures.bound) found.rtol = figures.rtol;
  return found;
}

/// One side of a comparison that has a line to itself: "want: {1.5 2}", or a diff's "- 1.5,".
struct PrintedSide {
  bool expected = false;
  std::string_view value;
};

// The value may stand on the next line.
std::optional<PrintedSide> read_side(Lines& lines, bool in_assertion) {
  std::string_view line = lines.line;
  if (in_assertion && (line.starts_with("- ") || line.starts_with("+ ")))
    return PrintedSide{line.front() == '-', trim(line.substr(2))};
  const std::size_t end = line.substr(0, 20).find_first_of(":=");
  if (end == std::string_view::npos) return std::nullopt;
  const unsigned labels = labels_of(trim(line.substr(0, end)));
  if (!is(labels, Meaning::actual) && !is(labels, Meaning::expected)) return std::nullopt;
  line = trim(line.substr(end + 1));
  if (!line.empty()) return PrintedSide{is(labels, Meaning::expected), line};
  // Further lines of it could hold a greater error.
  if (!lines.next()) return std::nullopt;
  if (Lines ahead = lines; ahead.next() && !ahead.line.empty() && !is_letter(ahead.line.front())) return std::nullopt;
  return PrintedSide{is(labels, Meaning::expected), lines.line};
}

std::optional<Comparison> compare_sides(Lines& lines, bool in_assertion) {
  Lines ahead = lines;
  const std::optional<PrintedSide> one = read_side(ahead, in_assertion);
  const std::optional<PrintedSide> other = one && ahead.next() ? read_side(ahead, in_assertion) : std::nullopt;
  if (!other || one->expected == other->expected) return std::nullopt;
  auto found = one->expected ? compare_aligned(one->value, other->value) : compare_aligned(other->value, one->value);
  if (found) lines = ahead;
  return found;
}

std::optional<Comparison> compare_words(Lines& lines, bool in_assertion) {
  const std::string_view first = lines.line.substr(lines.exception_type().size());
  if (std::ranges::none_of(first, is_digit) && !has_any(first, {"nan", "NaN", "inf", "Inf"})) return std::nullopt;
  Figures figures;
  const bool labelled = WordReader(first, figures).read();
  // "mismatch: c = 2.845, native = 2.876"
  if (!labelled && figures.assigned.size() == 2 && has_any(first, {"ismatch", "differ", "not equal"}))
    return compare_printed(Framework::generic, figures.assigned[1], figures.assigned[0]);
  if (!labelled) return std::nullopt;
  lines.read_on(2, [&](Lines& ahead) {
    Figures more = figures;
    if (!WordReader(ahead.line, more).read()) return false;
    figures = std::move(more);
    return true;
  });
  std::optional<Comparison> found = compare_figures(figures);
  // "0.98 < 0.99" may be what was found, and "0.5 < 0.01" what was asked for.
  if (!found && in_assertion && figures.under_bound && figures.bound)
    return compare_order(Framework::generic, *figures.under_bound, *figures.under_bound < *figures.bound ? ">" : "<",
                         *figures.bound);
  if (!found) return found;
  const bool complains = has_any(first, {"ismatch", "FAIL", "fail", "Fail", "ERR", "rror:", "wrong", "differ"});
  const bool has_values = !figures.actual.empty() && !figures.expected.empty();
  // Whole numbers are more often sizes and codes than results, and a lone figure may be a passing test's remark.
  if (found->integers && has_values)
    return has_any(first, {"ismatch", "lane", "element", "index"}) || (in_assertion && !has(first, " != "))
               ? found
               : std::nullopt;
  const bool differs = found->error.has_value() || found->expected.values != found->actual.values;
  return in_assertion || found->bound || ((complains || has_values) && differs) ? found : std::nullopt;
}

}  // namespace

std::optional<Comparison> worded_figures(Lines& lines, bool in_assertion) {
  Lines ahead = lines;
  std::optional<Comparison> found = compare_words(ahead, in_assertion);
  if (!found) return compare_sides(lines, in_assertion);
  lines = ahead;
  return found;
}

}  // namespace opflake::ingest
