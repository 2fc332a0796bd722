// Any bytes as each provider's webhook: they are read, or refused with an InputError.

#include <cstdint>

#include "server/ci/webhook.hpp"
#include "storage/model/errors.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace opflake;
  for (const char* github_event : {"workflow_run", "workflow_job"}) {
    const ci::Webhook webhook{.headers = {{"x-github-event", github_event}},
                              .body = {reinterpret_cast<const char*>(data), size}};
    for (const ci::Provider provider : all_of<ci::Provider>()) {
      try {
        ci::read_event(provider, webhook, {.repository = "acme/net"});
      } catch (const InputError&) {
        continue;
      }
    }
  }
  return 0;
}
