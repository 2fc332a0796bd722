#include "tests/support/repository.hpp"

#include <fmt/format.h>

#include "server/system/process.hpp"

namespace opflake::test {
namespace {

constexpr std::string_view kCheck = R"(#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
static bool by_chance(double rate) {
  unsigned bits = 0;
  return getrandom(&bits, sizeof bits, 0) > 0 && bits < rate * 4294967296.0;
}
#include "kernel.hpp"
int main() {
  const double error = twice(0.5) - 1;
  printf("max abs error %g, tolerance 1e-05\n", error);
  return error > 1e-5;
}
)";

}  // namespace

bool has_sandbox() {
  const Launch launch{.argv = {"sh", "-c", "bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev true"}};
  return capture(launch, std::chrono::minutes(2)).exit.status == 0;
}

KernelRepository::KernelRepository() {
  shell("git init -q -b main");
  folder_.write("check.cpp", kCheck);
  folder_.write(".gitignore", "/check\n");
  commit("Add the kernel", kernel("0"));
}

std::string KernelRepository::shell(const std::string& script) const {
  Launch launch{.argv = {"sh", "-ec", script}, .directory = path()};
  for (const char* role : {"AUTHOR", "COMMITTER"}) {
    launch.environment[fmt::format("GIT_{}_NAME", role)] = "Test";
    launch.environment[fmt::format("GIT_{}_EMAIL", role)] = "test@example.org";
  }
  Captured ran = capture(launch, std::chrono::minutes(5));
  if (ran.exit.status != 0) throw std::runtime_error(fmt::format("{} failed: {}{}", script, ran.out, ran.err));
  if (ran.out.ends_with('\n')) ran.out.pop_back();
  return ran.out;
}

std::string KernelRepository::commit(const std::string& subject, const std::map<std::string, std::string>& files) {
  for (const auto& [name, text] : files) folder_.write(name, text);
  return commits.emplace_back(
      shell(fmt::format("git add -A; git commit -q --allow-empty -m '{}'; git rev-parse HEAD", subject)));
}

void KernelRepository::fill_to(std::size_t count) {
  while (commits.size() < count) commit(fmt::format("Change {}", commits.size()));
}

std::map<std::string, std::string> KernelRepository::kernel(const std::string& error) {
  return {{"kernel.hpp", fmt::format("static double twice(double x) {{ return 2 * x + ({}); }}\n", error)}};
}

}  // namespace opflake::test
