#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "server/app/job_queue.hpp"
#include "server/system/files.hpp"
#include "storage/json/time.hpp"
#include "storage/sqlite/catalog.hpp"
#include "storage/sqlite/db.hpp"
#include "storage/sqlite/projects.hpp"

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
  const auto number = [&](std::vector<std::string_view> names, bool then_fail) {
    std::vector<TestNumber> numbers;
    scratch.store.write([&](Db& db) {
      numbers = catalog.number_all(db, names);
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
}

TEST(JobQueue, NewWorkAndTheBacklogTakeTurns) {
  Scratch scratch;
  scratch.store.write([&](Db& db) {
    for (const char* request : {"1", "2", "3", "4", "5"}) add_job(db, scratch.project, JobKind::replay, request);
  });
  app::JobQueue queue(scratch.store, [] {});
  std::string order;
  for (int i = 0; i < 4; ++i) order += queue.take(std::stop_token())->request;
  EXPECT_EQ(order, "1524");
  queue.release(1);
  EXPECT_EQ(queue.take(std::stop_token())->id, 1);

  queue.finish(1, {.result = "first"});
  queue.finish(1, {.result = "doubled"});
  EXPECT_EQ(job_outcome(*scratch.store.read(), 1)->result, "first");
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
