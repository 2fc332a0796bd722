#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <random>
#include <set>

#include "server/system/files.hpp"
#include "storage/json/time.hpp"
#include "storage/sqlite/catalog.hpp"
#include "storage/sqlite/db.hpp"
#include "storage/sqlite/failure_search.hpp"
#include "storage/sqlite/failure_text.hpp"
#include "storage/sqlite/failures.hpp"
#include "storage/sqlite/projects.hpp"
#include "storage/sqlite/runs.hpp"
#include "storage/sqlite/store.hpp"

namespace opflake::store {
namespace {

struct Scratch {
  Scratch() {
    store.write([&](Db& db) { project = add_project(db, "demo", 1); });
  }

  TempDir folder;
  Store store{folder.path() / "opflake.db"};
  Id project = 0;
};

TEST(Catalog, ForgetsNamesWhoseTransactionFailed) {
  Scratch scratch;
  Catalog catalog(scratch.project);
  const auto number = [&](const std::vector<std::string_view>& words, bool then_fail) {
    NameSequence names;
    for (const std::string_view word : words) names.push_back(word);
    std::vector<TestNumber> numbers;
    scratch.store.write([&](Db& db) {
      numbers = catalog.number_all(db, {&names}).front();
      if (then_fail) throw Unavailable("the disk is full");
    });
    return numbers;
  };
  EXPECT_THAT(number({"a", "b", "a", ""}, false), testing::ElementsAre(0, 1, 0, 2));
  EXPECT_THROW(number({"lost"}, true), Unavailable);
  EXPECT_THAT(number({"c", "b", ""}, false), testing::ElementsAre(3, 1, 2));

  Catalog reloaded(scratch.project);
  reloaded.catch_up(*scratch.store.read());
  EXPECT_EQ(reloaded.name(3), "c");
  EXPECT_FALSE(reloaded.find("lost"));
}

RC_GTEST_PROP(Roster, HoldsExactlyWhatWasAdded, (const std::set<std::uint8_t>& tests)) {
  Roster roster;
  for (TestNumber test : tests) roster.add(test);
  for (TestNumber test = 0; test < 300; ++test) RC_ASSERT(roster.has(test) == (test < 256 && tests.contains(test)));
  RC_ASSERT(std::ranges::equal(Roster(roster.bitmap()).members(), tests));
  RC_ASSERT(roster.size() == std::ssize(tests));
}

// Whichever index serves a search, its pages must add up to what sorting every failure would give.
RC_GTEST_PROP(FailureSearch, PagesThroughEveryFilterAndOrder, ()) {
  static Scratch scratch;
  static const std::vector<FailureFacts> all = [] {
    std::mt19937 random(1);
    std::vector<FailureFacts> failures;
    scratch.store.write([&](Db& db) {
      for (int i = 0; i < 6; ++i) {
        const opflake::Run run{.branch = i % 2 ? "main" : "fix", .job = i % 3 ? "unit" : "slow"};
        const Id id = add_run(db, scratch.project, std::to_string(i), run);
        for (TestNumber test = 0; test < 5; ++test) {
          FailureFacts facts{.run = id, .number = test, .test = std::to_string(9 - test), .isa = Isa(random() % 2)};
          facts.own = {.class_ = Class(random() % 2), .severity = Severity(random() % 4), .signature = test % 2};
          if (random() % 4) facts.own.over_bound = random() % 3;
          facts.id = add_failure(db, scratch.project, facts, {});
          failures.push_back(facts);
        }
      }
    });
    return failures;
  }();

  const auto sometimes = [] { return *rc::gen::element(false, false, true); };
  FailureFilter filter{.order = *rc::gen::elementOf(all_of<FailureOrder>())};
  std::vector<FailureFacts> wanted = all;
  const auto keep = [&](auto holds) { std::erase_if(wanted, std::not_fn(holds)); };
  if (sometimes()) {
    filter.runs = {2, 5};
    keep([](auto& f) { return f.run == 2 || f.run == 5; });
  }
  if (sometimes()) {
    filter.tests = std::vector<TestNumber>{3};
    keep([](auto& f) { return f.number == 3; });
  }
  if (sometimes()) {
    filter.class_ = Class(1);
    keep([](auto& f) { return f.own.class_ == Class(1); });
  }
  if (sometimes()) {
    filter.severity = Severity::crash;
    keep([](auto& f) { return f.own.severity == Severity::crash; });
  }
  if (sometimes()) {
    filter.isa = Isa::avx;
    keep([](auto& f) { return f.isa == Isa::avx; });
  }
  if (sometimes()) {
    filter.signature = 1;
    keep([](auto& f) { return f.own.signature == 1; });
  }
  if (sometimes()) {
    filter.branch = "main";
    keep([](auto& f) { return f.run % 2 == 0; });
  }
  if (sometimes()) {
    filter.job = "slow";
    keep([](auto& f) { return f.run % 3 == 1; });
  }
  if (filter.order != FailureOrder::oldest && filter.order != FailureOrder::test) std::ranges::reverse(wanted);
  std::ranges::stable_sort(wanted, {}, [&](const FailureFacts& failure) {
    return std::tuple(filter.order == FailureOrder::test ? failure.test : "",
                      filter.order == FailureOrder::error ? -failure.own.over_bound.value_or(-1) : 0,
                      filter.order == FailureOrder::severity ? -static_cast<int>(failure.own.severity) : 0);
  });

  std::vector<FailureFacts> found;
  Paging paging{.limit = *rc::gen::inRange(1, 5)};
  do {
    const Page<FailureFacts> page = search_failures(*scratch.store.read(), scratch.project, filter, paging);
    found.insert(found.end(), page.items.begin(), page.items.end());
    paging.cursor = page.next;
  } while (paging.cursor);
  RC_ASSERT(std::ranges::equal(found, wanted, {}, &FailureFacts::id, &FailureFacts::id));
}

RC_GTEST_PROP(NameSequences, ActAsAVectorOfStrings, (std::vector<std::string> words)) {
  NameSequence names;
  for (const std::string& word : words) names.push_back(word);
  const auto is_odd = [](std::string_view word) { return word.size() % 2 == 1; };
  RC_ASSERT(names.erase_if(is_odd) == std::erase_if(words, is_odd));
  names.push_back(words.emplace_back("last"));
  RC_ASSERT(std::vector<std::string>(names.begin(), names.end()) == words);
}

TEST(Times, ReadRfc3339AsPeopleWriteIt) {
  for (const char* text : {"2027-01-02T03:04:05Z", "2027-01-02t03:04:05z", "2027-01-02 04:04:05+01:00",
                           "2027-01-02T04:04:05 01:00", "2027-01-01T21:34:05.0000001-05:30"}) {
    EXPECT_EQ(format_time(parse_time(text)), "2027-01-02T03:04:05Z") << text;
  }
  for (const char* text :
       {"", "2027-02-30T00:00:00Z", "2027-01-02T03:04:05", "02/01/2027", "2027-01-02T03:04:05Zulu"}) {
    EXPECT_THROW(parse_time(text), InputError) << text;
  }
}

RC_GTEST_PROP(Times, SurviveARoundTrip, ()) {
  const Time time{*rc::gen::inRange<std::int64_t>(-1'000'000'000'000, 4'000'000'000'000)};
  RC_ASSERT(parse_time(format_time(time)).milliseconds == time.milliseconds);
}

}  // namespace
}  // namespace opflake::store
