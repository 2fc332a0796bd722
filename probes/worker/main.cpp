// opflake-probe MEMORY_MIB: forks a worker for each ISA level, which runs op cases on the orders of the pool that
// started it.

#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cstdio>

#include "probes/worker/forks.hpp"
#include "probes/worker/modules.hpp"
#include "probes/worker/session.hpp"

namespace opflake::worker {
namespace {

void set_limits([[maybe_unused]] rlim_t memory_mib) {
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
#ifndef OPFLAKE_SANITIZED
  const rlimit memory{memory_mib << 20, memory_mib << 20};
  ::setrlimit(RLIMIT_AS, &memory);
  // Every trial frees and allocates the same arrays: keeping them spares the page faults.
  ::mallopt(M_MMAP_MAX, 0);
  ::mallopt(M_TRIM_THRESHOLD, INT32_MAX);
  ::mallopt(M_ARENA_MAX, 1);
#endif
}

spec::Answer obey(const spec::Order& order, std::optional<Session>& session, const Cap& cap) {
  switch (order.step) {
    case spec::Step::prepare:
      return session.value().prepare(order);
    case spec::Step::judge:
      return session.value().judge();
    case spec::Step::run:
      return session.value().run(order);
    default:
      session.reset();
      if (order.opcase.empty()) {
        ::malloc_trim(0);
      } else {
        session.emplace(order, cap);
      }
      return {.onednn_version = ops::onednn::version()};
  }
}

int serve(Isa level) {
  const Cap cap{level, ops::onednn::cap(level)};
  const std::unique_ptr<FILE, int (*)(FILE*)> channel(::fdopen(spec::kChannelDescriptor, "r"), std::fclose);
  if (!channel) throw std::runtime_error("it is started by opflake, which gives it a channel");
  std::optional<Session> session;
  char* line = nullptr;
  for (std::size_t capacity = 0; ::getline(&line, &capacity, channel.get()) > 0;) {
    spec::Answer answer;
    try {
      answer = obey(spec::order_from(line), session, cap);
    } catch (const std::bad_alloc&) {
      answer.error = "it ran out of memory";
    } catch (const std::exception& error) {
      answer.error = error.what();
    }
    const std::string reply = spec::line_of(answer);
    if (::send(spec::kChannelDescriptor, reply.data(), reply.size(), MSG_NOSIGNAL) != std::ssize(reply)) break;
  }
  std::free(line);
  return 0;
}

}  // namespace
}  // namespace opflake::worker

int main(int argc, char** argv) try {
  using namespace opflake;
  if (argc != 2) throw std::runtime_error("it is started by opflake, as: opflake-probe MEMORY_MIB");
  worker::set_limits(std::stoul(argv[1]));
  worker::best_module();  // loaded once, for all of the workers
  if (const std::optional<Isa> level = worker::fork_workers()) return worker::serve(*level);
  // oneDNN 3.x takes a millisecond to free its tables.
  std::quick_exit(0);
} catch (const std::exception& error) {
  std::fprintf(stderr, "opflake-probe: %s\n", error.what());
  return 2;
}
