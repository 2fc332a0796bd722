// GoogleTest assertions that leave an op case for opflake when they fail. It needs C++14 and GoogleTest, and no more.
//
//     EXPECT_OP_NEAR("softmax", {{"axis", -1}}, {{"src", {x, {4, 100}}}}, actual, expected, {1e-6, 1e-5});
//
// The arguments are the op, its attributes, its inputs, the output under test, the output that the test expects, and
// the bound as {atol, rtol}. A list of post-ops may follow. Cases go to the folder that OPFLAKE_CASES names, which
// `opflake run` sets; without it, these are plain assertions.
#ifndef OPFLAKE_GTEST_HPP
#define OPFLAKE_GTEST_HPP

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <locale>
#include <map>
#include <mutex>
#include <random>
#include <sstream>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#define EXPECT_OP_NEAR(...) EXPECT_PRED_FORMAT1(::opflake::gtest::detail::as_is, ::opflake::gtest::op_near(__VA_ARGS__))
#define ASSERT_OP_NEAR(...) ASSERT_PRED_FORMAT1(::opflake::gtest::detail::as_is, ::opflake::gtest::op_near(__VA_ARGS__))

namespace opflake {
namespace gtest {

using Shape = std::vector<std::int64_t>;

/// The bits of the two 16-bit types. Cast a pointer to your own type's elements to one of these.
struct Bf16 {
  std::uint16_t bits;
};
struct F16 {
  std::uint16_t bits;
};

namespace detail {

inline testing::AssertionResult as_is(const char*, const testing::AssertionResult& result) { return result; }

// In full, whatever the program's locale.
template <class... Parts>
std::string text_of(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(17);
  (void)std::initializer_list<int>{(text << parts, 0)...};
  return text.str();
}

inline std::string json_string(const std::string& text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const bool plain = static_cast<unsigned char>(letter) >= ' ' && letter != '"' && letter != '\\';
    quoted += plain ? std::string(1, letter) : text_of("\\u00", letter >> 4, "0123456789abcdef"[letter & 15]);
  }
  return quoted + '"';
}

inline std::string json_number(double number) {
  return std::isfinite(number) ? text_of(number) : json_string(text_of(number));
}

template <class Items, class Writer>
std::string joined(const Items& items, Writer write) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + write(item);
  return text;
}

template <class Member>
std::string json_object(const std::map<std::string, Member>& members) {
  const auto write = [](const auto& member) { return json_string(member.first) + ": " + member.second.json(); };
  return '{' + joined(members, write) + '}';
}

inline std::string base64(const std::string& bytes) {
  std::string text;
  for (std::size_t bit = 0; bit < 8 * bytes.size(); bit += 6) {
    // The byte after a string's last is 0.
    const int pair = static_cast<unsigned char>(bytes[bit / 8]) << 8 | static_cast<unsigned char>(bytes[bit / 8 + 1]);
    text += "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"[pair >> (10 - bit % 8) & 63];
  }
  return text.append(-text.size() % 4, '=');
}

template <class Number>
double value_of(Number number) {
  return static_cast<double>(number);
}
inline double value_of(Bf16 number) {
  const std::uint32_t wide = std::uint32_t{number.bits} << 16;
  float value = 0;
  std::memcpy(&value, &wide, sizeof value);
  return value;
}
inline double value_of(F16 number) {
  const int exponent = number.bits >> 10 & 31, fraction = number.bits & 1023;
  const double size = exponent == 31 ? (fraction != 0 ? std::nan("") : HUGE_VAL)
                                     : std::ldexp(fraction + (exponent != 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  return number.bits >> 15 != 0 ? -size : size;
}

// As a .npy file names it.
template <class Element>
std::string type_code() {
  constexpr bool kSigned = std::is_integral<Element>::value && std::is_signed<Element>::value;
  constexpr bool kReal =
      std::is_same<Element, float>::value || std::is_same<Element, double>::value || std::is_same<Element, F16>::value;
  constexpr bool kBf16 = std::is_same<Element, Bf16>::value;
  static_assert(kReal || kBf16 ||
                    (std::is_integral<Element>::value && (sizeof(Element) == 1 || (kSigned && sizeof(Element) >= 4))),
                "a tensor holds float, double, Bf16, F16, int8_t, uint8_t, int32_t or int64_t");
  return text_of(kReal ? 'f' : kBf16 ? 'V' : kSigned ? 'i' : 'u', sizeof(Element));
}

}  // namespace detail

/// A copy of row-major elements, with their shape.
class Tensor {
 public:
  /// `layout` is the format in which the kernel got them, such as "channels_last". They are row-major here regardless.
  template <class Element>
  Tensor(const Element* elements, Shape shape, std::string layout = "")
      : Tensor(elements, count_of(shape), shape, std::move(layout)) {}

  /// From a vector or an array. The output needs no shape, since it follows from the op.
  template <class Elements, class = decltype(std::declval<const Elements&>().data())>
  Tensor(const Elements& elements, Shape shape = {}, std::string layout = "")
      : Tensor(elements.data(), elements.size(),
               shape.empty() ? Shape{static_cast<std::int64_t>(elements.size())} : shape, std::move(layout)) {}

  /// One number, such as a scale or a zero point.
  template <class Number, class = std::enable_if_t<std::is_arithmetic<Number>::value>>
  Tensor(Number number) : Tensor(&number, 1, {}, "") {}

  std::size_t size() const { return size_; }
  std::size_t bytes() const { return bytes_.size(); }
  double operator[](std::size_t position) const { return read_(bytes_, position); }
  bool fills_shape() const { return size_ == count_of(shape_); }

  /// The members that describe it as an op's output.
  std::string type_json() const {
    static const std::map<std::string, std::string> kNames{{"f8", "f64"}, {"f4", "f32"}, {"f2", "f16"}, {"V2", "bf16"},
                                                           {"i8", "s32"}, {"i4", "s32"}, {"i1", "s8"},  {"u1", "u8"}};
    return "\"dtype\": " + detail::json_string(kNames.at(code_)) +
           (layout_.empty() ? "" : ", \"layout\": " + detail::json_string(layout_));
  }

  /// Its type is in the file, and its layout is left out where it is `flat`.
  std::string json(bool flat = false) const {
    std::string header = "{'descr': '<" + code_ + "', 'fortran_order': False, 'shape': (";
    for (const std::int64_t size : shape_) header += detail::text_of(size, ',');
    header += "), }\n";
    const std::string start{
        '\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
    return '{' + (flat ? "" : type_json() + ", ") + "\"npy\": \"" + detail::base64(start + header + bytes_) + "\"}";
  }

 private:
  template <class Element>
  Tensor(const Element* elements, std::size_t size, Shape shape, std::string layout)
      : bytes_(reinterpret_cast<const char*>(elements), reinterpret_cast<const char*>(elements + size)),
        size_(size),
        shape_(std::move(shape)),
        layout_(std::move(layout)),
        code_(detail::type_code<Element>()),
        read_([](const std::string& bytes, std::size_t position) {
          Element element{};
          std::memcpy(&element, &bytes[position * sizeof element], sizeof element);
          return detail::value_of(element);
        }) {}

  static std::size_t count_of(const Shape& shape) {
    std::size_t count = 1;
    for (const std::int64_t size : shape) count *= static_cast<std::size_t>(size);
    return count;
  }

  std::string bytes_;
  std::size_t size_;
  Shape shape_;
  std::string layout_;
  std::string code_;
  double (*read_)(const std::string&, std::size_t);
};

/// A number, a list of numbers, or a word.
class Attribute {
 public:
  template <class Number, class = std::enable_if_t<std::is_arithmetic<Number>::value>>
  Attribute(Number number) : json_(detail::json_number(static_cast<double>(number))) {}
  template <class Number>
  Attribute(const std::vector<Number>& numbers)
      : json_('[' + detail::joined(numbers, [](Number x) { return Attribute(x).json(); }) + ']') {}
  template <class Number>
  Attribute(std::initializer_list<Number> numbers) : Attribute(std::vector<Number>(numbers)) {}
  Attribute(const std::string& word) : json_(detail::json_string(word)) {}
  Attribute(const char* word) : Attribute(std::string(word)) {}

  const std::string& json() const { return json_; }

 private:
  std::string json_;
};

using Attributes = std::map<std::string, Attribute>;
using Inputs = std::map<std::string, Tensor>;

struct PostOp {
  std::string op;
  Attributes attrs = {};
  Inputs inputs = {};
};

/// An element passes where |actual - expected| <= atol + rtol * |expected|.
struct Tolerance {
  double atol = 0;
  double rtol = 0;
};

namespace detail {

constexpr std::size_t kMostCases = 32;        // of one test
constexpr std::size_t kMostBytes = 16 << 20;  // of their tensors together

// Holds a test's cases until it ends, since only then is it known how many of its assertions failed. opflake clears a
// failure only if every one of them left a case.
class Recorder : public testing::EmptyTestEventListener {
 public:
  static Recorder& instance() {
    // GoogleTest owns its listeners.
    static Recorder* const recorder = [] {
      auto* made = new Recorder;
      testing::UnitTest::GetInstance()->listeners().Append(made);
      return made;
    }();
    return *recorder;
  }

  /// The line for the assertion's message. `members` writes the case's JSON, without its braces.
  template <class Writer>
  std::string keep(std::size_t bytes, Writer members) {
    const char* folder = std::getenv("OPFLAKE_CASES");
    const std::lock_guard<std::mutex> lock(mutex_);
    if (folder == nullptr || *folder == '\0' || testing::UnitTest::GetInstance()->current_test_info() == nullptr)
      return "";
    if (cases_.size() == kMostCases || bytes_ + bytes > kMostBytes)
      return text_of("\nNo op case is kept: a test may leave ", kMostCases, ", of ", kMostBytes >> 20, " MiB in all.");
    std::random_device random;
    const std::string id = text_of(std::hex, 1ULL << 63 | std::uint64_t{random()} << 32 | random());
    cases_.push_back({id, std::string(folder) + '/' + id + ".json", members()});
    bytes_ += bytes;
    return "\nopflake-case: " + id;
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    const std::lock_guard<std::mutex> lock(mutex_);
    int failed = 0;
    std::string messages;
    for (int i = 0; i < test.result()->total_part_count(); ++i) {
      const testing::TestPartResult& part = test.result()->GetTestPartResult(i);
      failed += part.failed() ? 1 : 0;
      messages += part.failed() ? part.message() : "";
    }
    for (const Case& kept : cases_) {
      // A failure that the test expected, and caught, is none.
      if (messages.find(kept.id) == std::string::npos) continue;
      std::ofstream file(kept.path, std::ios::binary);
      file << R"({"opcase": 1, "framework": "gtest", "name": )"
           << json_string(text_of(test.test_suite_name(), '.', test.name()))
           << text_of(R"(, "assertion": {"id": ")", kept.id, R"(", "of": )", failed, "},\n") << kept.members << "}\n";
      file.close();
      if (file) continue;
      std::remove(kept.path.c_str());
      std::fprintf(stderr, "opflake: cannot write %s\n", kept.path.c_str());
    }
    cases_.clear();
    bytes_ = 0;
  }

 private:
  struct Case {
    std::string id;
    std::string path;
    std::string members;
  };

  std::mutex mutex_;
  std::vector<Case> cases_;
  std::size_t bytes_ = 0;
};

// Before the tests start, since a listener cannot be added safely while their threads run.
static const Recorder& recorder = Recorder::instance();

inline std::string op_members(const std::string& op, const Attributes& attrs, const Inputs& inputs) {
  return "\"op\": " + json_string(op) + ", \"attrs\": " + json_object(attrs) + ", \"inputs\": " + json_object(inputs);
}

// In the words of EXPECT_NEAR, for the element that is furthest past its bound. Empty if none is past it.
inline std::string describe_difference(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  const auto bound_at = [&](std::size_t i) {
    return tolerance.atol + (std::isfinite(expected[i]) ? tolerance.rtol * std::abs(expected[i]) : 0);
  };
  std::size_t outside = 0, worst = 0;
  std::pair<double, double> furthest;  // over the bound, and then in itself
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double distance = std::abs(actual[i] - expected[i]);
    if (actual[i] == expected[i] || distance <= bound_at(i) || (std::isnan(actual[i]) && std::isnan(expected[i])))
      continue;
    const auto reach =
        std::isnan(distance) ? std::make_pair(HUGE_VAL, HUGE_VAL) : std::make_pair(distance / bound_at(i), distance);
    if (outside++ > 0 && reach <= furthest) continue;
    furthest = reach;
    worst = i;
  }
  if (outside == 0) return "";
  const std::string ours = text_of("actual[", worst, ']'), theirs = text_of("expected[", worst, ']');
  return text_of("The difference between ", ours, " and ", theirs, " is ", std::abs(actual[worst] - expected[worst]),
                 ", which exceeds bound, where\n", ours, " evaluates to ", actual[worst], ",\n", theirs,
                 " evaluates to ", expected[worst], ", and\nbound evaluates to ", bound_at(worst), ".\n", outside,
                 " of ", actual.size(), " elements are past their bound.");
}

}  // namespace detail

/// What the two macros assert. NaN is equal to NaN.
inline testing::AssertionResult op_near(const std::string& op, const Attributes& attrs, const Inputs& inputs,
                                        const Tensor& actual, const Tensor& expected, Tolerance tolerance,
                                        const std::vector<PostOp>& post_ops = {}) {
  std::size_t bytes = actual.bytes() + expected.bytes();
  for (const auto& input : inputs) {
    bytes += input.second.bytes();
    if (!input.second.fills_shape())
      return testing::AssertionFailure() << "The elements of " << input.first << " do not fill its shape.";
  }
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << "The output's shape is wrong: it has " << actual.size() << " elements, and "
                                       << expected.size() << " are expected.";
  }
  const std::string difference = detail::describe_difference(actual, expected, tolerance);
  if (difference.empty()) return testing::AssertionSuccess();
  for (const PostOp& post_op : post_ops) {
    for (const auto& input : post_op.inputs) bytes += input.second.bytes();
  }
  return testing::AssertionFailure() << difference << detail::Recorder::instance().keep(bytes, [&] {
    const auto write = [](const PostOp& post) {
      return '{' + detail::op_members(post.op, post.attrs, post.inputs) + '}';
    };
    return detail::op_members(op, attrs, inputs) + ",\n\"post_ops\": [" + detail::joined(post_ops, write) +
           "], \"output\": {" + actual.type_json() + "},\n\"actual\": " + actual.json(true) +
           ",\n\"expected\": " + expected.json(true) +
           ",\n\"tolerance\": {\"atol\": " + detail::json_number(tolerance.atol) +
           ", \"rtol\": " + detail::json_number(tolerance.rtol) + '}';
  });
}

}  // namespace gtest
}  // namespace opflake

#endif
