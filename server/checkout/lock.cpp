#include "server/checkout/lock.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "server/system/background.hpp"
#include "storage/model/errors.hpp"

namespace opflake::checkout {

Descriptor try_lock(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  Descriptor held(
      checked(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "cannot open " + folder.string()));
  return ::flock(held.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(held) : Descriptor();
}

Descriptor lock(const std::filesystem::path& folder, const std::stop_token& stop) {
  for (;;) {
    if (Descriptor held = try_lock(folder)) return held;
    if (!sleep_for(std::chrono::milliseconds(50), stop)) throw Unavailable("stopped");
  }
}

}  // namespace opflake::checkout
