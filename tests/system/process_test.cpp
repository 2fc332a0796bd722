#include "server/system/process.hpp"

#include <gtest/gtest.h>

#include <csignal>

#include "storage/model/errors.hpp"

namespace opflake {
namespace {

using namespace std::chrono_literals;

Captured shell(const std::string& script, std::chrono::milliseconds timeout = 60s, std::size_t most_bytes = 1000) {
  return capture({.argv = {"sh", "-c", script}}, timeout, most_bytes);
}

TEST(Process, KeepsStreamsAndStatusApart) {
  const Captured ran = shell("echo out; echo err >&2; exit 3");
  EXPECT_EQ(ran.out, "out\n");
  EXPECT_EQ(ran.err, "err\n");
  EXPECT_EQ(ran.exit.status, 3);
  EXPECT_FALSE(ran.timed_out);
}

TEST(Process, ReportsTheSignalThatEndedIt) { EXPECT_EQ(shell("kill -ILL $$").exit.signal, SIGILL); }

TEST(Process, StopsAtTheDeadline) { EXPECT_TRUE(shell("yes", 50ms).timed_out); }

TEST(Process, DoesNotWaitForWhatTheChildLeftBehind) { EXPECT_FALSE(shell("sleep 600 &").timed_out); }

TEST(Process, KeepsTheEndOfLongOutput) { EXPECT_EQ(shell("seq 100000", 60s, 7).out, "100000\n"); }

TEST(Process, ClosesOtherDescriptors) {
  const Descriptor inheritable(::dup2(STDERR_FILENO, 77));
  EXPECT_NE(shell("test -e /proc/self/fd/77").exit.status, 0);
}

TEST(Process, NamesAMissingProgram) { EXPECT_THROW(Child({.argv = {"no-such-program"}}), InputError); }

}  // namespace
}  // namespace opflake
