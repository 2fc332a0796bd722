#include "probes/cpu/patcher.hpp"

#include <fmt/format.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <ranges>

#include "probes/cpu/cpuid_sites.hpp"
#include "server/system/cache.hpp"
#include "server/system/files.hpp"
#include "storage/json/codec.hpp"

namespace opflake::cpu {
namespace {

using Sites = std::vector<std::uint64_t>;

// A framework's libraries take a second to scan, so the offsets in large files are kept between runs.
Sites cached_scan(const std::string& path, std::size_t size, const std::string& identity) {
  const auto scan = [&] { return find_cpuid_sites(MappedFile(path).bytes()); };
  const std::filesystem::path folder = cache_folder("cpuid-sites-1");
  if (size < 1 << 20 || folder.empty()) return scan();
  try {
    return json::from_text<Sites>(read_file(folder / identity));
  } catch (const InputError&) {
    Sites sites = scan();
    try {
      std::filesystem::create_directories(folder);
      write_file(folder / identity, json::to_text(sites));
    } catch (const std::system_error&) {
      return sites;  // without a writable cache, the next run scans again
    }
    return sites;
  }
}

}  // namespace

bool stop_at_code_mappings() {
  constexpr auto kLoad = BPF_LD | BPF_W | BPF_ABS;
  auto filter = std::to_array<sock_filter>({
      BPF_STMT(kLoad, offsetof(seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, AUDIT_ARCH_X86_64, 0, 7),
      BPF_STMT(kLoad, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mmap, 0, 5),
      BPF_STMT(kLoad, offsetof(seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JSET, PROT_EXEC, 0, 3),
      BPF_STMT(kLoad, offsetof(seccomp_data, args[3])),
      BPF_JUMP(BPF_JMP | BPF_JSET, MAP_ANONYMOUS | MAP_SHARED, 1, 0),
      BPF_STMT(BPF_RET, SECCOMP_RET_TRACE),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
  });
  const sock_fprog program{filter.size(), filter.data()};
  // Without the flag, older kernels take the process for a sandbox and slow it down with a mitigation.
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) == 0;
}

void Patcher::patch_after_exec(Tracee tracee) {
  const std::string maps = read_file(tracee.proc_path("maps"));
  for (const auto range : std::views::split(maps, '\n')) {
    const std::string line(range.begin(), range.end());
    const std::size_t path = line.find('/');
    std::uint64_t begin = 0, end = 0, offset = 0;
    if (path == std::string::npos || std::sscanf(line.c_str(), "%lx-%lx r%*cxp %lx", &begin, &end, &offset) != 3)
      continue;
    patch(tracee, line.ends_with(" (deleted)") ? tracee.proc_path("exe") : line.substr(path), begin, end - begin,
          offset);
  }
}

void Patcher::patch_after_mmap(Tracee tracee) {
  const user_regs_struct call = tracee.registers();
  if (call.orig_rax != SYS_mmap || static_cast<std::int64_t>(call.rax) < 0) return;
  patch(tracee, tracee.proc_path(fmt::format("fd/{}", static_cast<int>(call.r8))), call.rax, call.rsi, call.r9);
}

void Patcher::patch(Tracee tracee, const std::string& path, std::uint64_t address, std::uint64_t size,
                    std::uint64_t offset) {
  for (const std::uint64_t site : sites_in(path)) {
    const std::uint64_t mapped = address + (site - offset);
    if (site - offset < size && tracee.read(mapped, 2) == kCpuidBytes) tracee.write(mapped, kPatchedCpuidBytes);
  }
}

const Sites& Patcher::sites_in(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return sites_[""];
  const std::string identity = fmt::format("{}-{}-{}-{}.{}", status.st_dev, status.st_ino, status.st_size,
                                           status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  const auto [entry, is_new] = sites_.try_emplace(identity);
  if (is_new) entry->second = cached_scan(path, status.st_size, identity);
  return entry->second;
}

}  // namespace opflake::cpu
