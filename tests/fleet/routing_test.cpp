#include "server/fleet/routing.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "server/fleet/dispatched_job.hpp"
#include "storage/json/replay.hpp"
#include "storage/model/levels.hpp"

namespace opflake::fleet {
namespace {

using enum Isa;
using Routes = std::map<std::string, std::vector<Isa>>;
using testing::HasSubstr;

const std::vector<Isa> kEveryLevel = levels_of(kWorkerFamily);

WorkerClass class_up_to(Isa top, std::string queue, std::string vendor = "intel", std::string version = "2.6") {
  return {
      std::move(queue),
      {.vendor = std::move(vendor), .levels = levels_up_to(top), .onednn_versions = {std::move(version)}, .slots = 1}};
}

TEST(Routing, EachLevelGoesToTheNearestRealCpu) {
  EXPECT_EQ(route_replay({class_up_to(amx, "new"), class_up_to(avx, "old"), class_up_to(avx512_bf16, "zen", "amd")},
                         kEveryLevel),
            (Routes{{"old", {sse41, avx}}, {"zen", {avx2, avx512, avx512_vnni, avx512_bf16}}, {"new", {amx}}}));
}

TEST(Routing, AnotherVendorOrOnednnVersionRunsTheLevelToo) {
  EXPECT_EQ(route_replay({class_up_to(avx2, "intel"), class_up_to(avx2, "amd", "amd"), class_up_to(amx, "posed"),
                          class_up_to(amx, "v3", "intel", "3.7")},
                         std::array{avx2}),
            (Routes{{"intel", {avx2}}, {"amd", {avx2}}, {"v3", {avx2}}}));
}

TEST(Routing, OfEqualClassesTheLeastBusyIsTaken) {
  std::vector classes{class_up_to(avx2, "busy"), class_up_to(avx2, "idle")};
  classes[0].tasks = 1;
  EXPECT_EQ(route_replay(classes, std::array{avx2, amx}), (Routes{{"idle", {avx2, amx}}}));
}

TEST(Routing, EveryLevelIsRunIfAnyClassCanAndElseReportedOnce) {
  EXPECT_TRUE(rc::check([](std::uint8_t first, std::vector<std::uint8_t> draws) {
    draws.push_back(first);
    std::vector<WorkerClass> classes;
    std::map<std::string, Isa> tops;
    Isa highest = sse41;
    for (const std::uint8_t draw : draws) {
      const Isa top = kEveryLevel[draw % kEveryLevel.size()];
      classes.push_back(
          class_up_to(top, std::to_string(classes.size()), draw & 8 ? "amd" : "intel", draw & 16 ? "2" : "3"));
      tops[classes.back().queue] = top;
      highest = highest_of({highest, top});
    }
    std::map<Isa, int> run, reported;
    for (const auto& [queue, levels] : route_replay(classes, kEveryLevel)) {
      for (Isa level : levels) ++(includes(tops.at(queue), level) ? run : reported)[level];
    }
    return std::ranges::all_of(kEveryLevel, [&](Isa level) {
      return includes(highest, level) ? run[level] >= 1 && run[level] <= 4 && reported[level] == 0
                                      : reported[level] == 1;
    });
  }));
}

TEST(Routing, ARerunGoesToTheNewestCpuWithItsRunner) {
  std::vector classes{class_up_to(avx, "old"), class_up_to(avx2, "newer"), class_up_to(amx, "no runner")};
  classes[0].offer.runners = classes[1].offer.runners = {"demo"};
  EXPECT_EQ(route_rerun(classes, "demo"), "newer");
  EXPECT_EQ(route_rerun(classes, "other"), std::nullopt);
}

class SplitJob : public testing::Test {
 protected:
  void SetUp() override {
    dispatched_.plan({old_, new_});
    for (const Task* task : dispatched_.unanswered()) keys_[task->key.queue] = task->key.text();
  }

  void answer(const std::string& key, Isa isa, const std::string& host) {
    const Replay part{.cells = {{{.isa = isa, .status = CellStatus::pass, .host = host}}}};
    dispatched_.record({key, {.result = json::to_text(part)}});
  }

  std::vector<std::string> hosts() const {
    std::vector<std::string> names;
    for (const Cell& cell : json::from_text<Replay>(dispatched_.outcome().value().result).cells)
      names.push_back(cell.host);
    return names;
  }

  WorkerClass old_ = class_up_to(avx, "old");
  WorkerClass new_ = class_up_to(avx2, "new");
  DispatchedJob dispatched_{{7, "demo", JobKind::replay, json::to_text(ReplayRequest{.opcase = "{}"})}};
  std::map<std::string, std::string> keys_;
};

TEST_F(SplitJob, ADoubledOrForeignAnswerChangesNothing) {
  answer(keys_["old"], avx, "first");
  answer(keys_["old"], avx, "again");
  answer(TaskKey{"new", 7, hash_of("job 7 of another database")}.text(), avx2, "foreign");
  EXPECT_FALSE(dispatched_.outcome());
  answer(keys_["new"], avx2, "second");
  EXPECT_THAT(hosts(), testing::ElementsAre("first", "second"));
}

TEST_F(SplitJob, APartThatIsSetAsideSetsTheJobAside) {
  answer(keys_["old"], avx, "first");
  dispatched_.record({keys_["new"], {.error = "lost"}});
  EXPECT_EQ(dispatched_.outcome().value().error, "lost");
}

TEST_F(SplitJob, AnUnreadableResultIsNeverStored) {
  answer(keys_["old"], avx, "first");
  dispatched_.record({keys_["new"], {.result = R"({"cells": 3})"}});
  EXPECT_THAT(dispatched_.outcome().value().error, HasSubstr("cannot be read"));
}

TEST_F(SplitJob, AJobThatOutlivesClassAfterClassIsSetAside) {
  for (int loss = 0; loss < kMostAttempts; ++loss) {
    EXPECT_FALSE(dispatched_.outcome());
    dispatched_.count_loss();
    dispatched_.plan({loss % 2 ? old_ : new_});
  }
  EXPECT_THAT(dispatched_.outcome().value().error, HasSubstr("lost 3 times"));
}

TEST(TaskKeys, OnlyWhatTheDaemonWritesIsRead) {
  const std::string hash = hash_of("abc");
  EXPECT_EQ(hash, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(TaskKey::read("avx2-1f.12." + hash).value().job, 12);
  for (const std::string& text :
       std::vector<std::string>{"", "..", "q." + hash, "q.x." + hash, "q.1.2." + hash, "q.1.abc"})
    EXPECT_FALSE(TaskKey::read(text)) << text;
}

}  // namespace
}  // namespace opflake::fleet
