#include "server/runner/sandbox.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#include "server/checkout/worktree.hpp"
#include "storage/model/errors.hpp"
#include "storage/secrets/mask.hpp"

namespace opflake::runner {
namespace {

namespace fs = std::filesystem;

// Programs and what they need. The rest of /etc is left out, since services keep their secrets there.
constexpr auto kSystemPaths = std::to_array<const char*>({"/usr",
                                                          "/bin",
                                                          "/sbin",
                                                          "/lib",
                                                          "/lib32",
                                                          "/lib64",

                                                          "/sys/devices/system",
                                                          "/etc/alternatives",
                                                          "/etc/ld.so.cache",
                                                          "/etc/ld.so.conf",
                                                          "/etc/ld.so.conf.d",
                                                          "/etc/passwd",
                                                          "/etc/group",
                                                          "/etc/nsswitch.conf",
                                                          "/etc/hosts",
                                                          "/etc/resolv.conf",
                                                          "/etc/localtime",
                                                          "/etc/os-release",
                                                          "/etc/ssl/certs",
                                                          "/etc/matplotlibrc"});

// Where git finds credentials, under the home folder.
constexpr auto kCredentials =
    std::to_array<const char*>({".ssh", ".git-credentials", ".gitconfig", ".netrc", ".config"});

constexpr std::array kLocalServices{"/usr/local/etc", "/usr/local/var"};

constexpr int kMostLinks = 8;

bool is_there(const fs::path& path) {
  std::error_code unreadable;
  return exists(path, unreadable);
}

bool holds_python(const fs::path& prefix) {
  std::error_code absent;
  for (const fs::directory_entry& library : fs::directory_iterator(prefix / "lib", absent)) {
    if (is_there(library.path() / "os.py")) return true;
  }
  return checkout::is_python_environment(prefix);
}

// A worker does not know where the daemon keeps its data, but it can see what its own user's processes have open.
bool can_read_a_daemons_database(const fs::path& own_database) {
  const auto is_readable = [](const fs::path& file) { return ::access(file.c_str(), R_OK) == 0; };
  ::glob_t descriptors{};
  ::glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, nullptr, &descriptors);
  const std::unique_ptr<::glob_t, decltype(&::globfree)> owned(&descriptors, ::globfree);
  return is_readable(own_database) ||
         std::ranges::any_of(std::span(descriptors.gl_pathv, descriptors.gl_pathc), [&](const char* descriptor) {
           std::error_code closed;
           return fs::read_symlink(descriptor, closed).filename() == own_database.filename() && is_readable(descriptor);
         });
}

OwnSecrets secrets_of(const Runner& runner) {
  std::vector<const char*> entries;
  entries.reserve(runner.environment.size() + 1);
  for (const std::string& entry : runner.environment) entries.push_back(entry.c_str());
  entries.push_back(nullptr);
  return OwnSecrets(entries.data());
}

}  // namespace

Sandbox::Sandbox(const Runner& runner, const RunnerHost& site, std::stop_token stop)
    : isolation_(runner.isolation),
      network_(runner.network),
      stop_(std::move(stop)),
      secrets_(secrets_of(runner)),
      hidden_(site.secrets) {
  if (isolation_ == Isolation::user && can_read_a_daemons_database(site.database)) {
    throw InputError(
        "isolation = \"user\" is only for a worker under another user, and this process can read the daemon's "
        "database");
  }
  for (const std::string& entry : runner.environment)
    environment_[entry.substr(0, entry.find('='))] = entry.substr(entry.find('=') + 1);
  for (const char* name : {"PATH", "LANG", "LC_ALL"}) {
    if (const char* value = std::getenv(name)) set_default(name, value);
  }
  if (const char* home = std::getenv("HOME")) {
    for (const char* name : kCredentials) hide(fs::path(home) / name);
  }
  scratch_.write("empty", "");
  create_directory(scratch_.path() / "tmp");
  set_default("TMPDIR", share(scratch_.path() / "tmp", Access::write, "/tmp"));
  share_system();
  share_program(runner.command.at(0));
  for (const std::string& path : runner.readable) share(path, Access::read);
  for (const std::string& profile : runner.profiles) {
    if (profile.starts_with('/')) share(profile, Access::read);
  }
  if (isolation_ == Isolation::bubblewrap) check_bubblewrap();
}

fs::path Sandbox::share(const fs::path& path, Access access, const fs::path& as) {
  const fs::path target = as.empty() || isolation_ == Isolation::user ? absolute(path).lexically_normal() : as;
  if (is_there(path)) mounts_.push_back({access == Access::write ? "--bind" : "--ro-bind", canonical(path), target});
  return target;
}

void Sandbox::share_system() {
  for (const char* path : kSystemPaths) share(path, Access::read);
  for (const char* path : kLocalServices) hide(path);
  for (const char* part : {"bin", "lib/opflake"}) share(install_root() / part, Access::read);
}

// The command's program may lie outside the system's folders: in a Python environment, whose interpreter is in turn a
// link into another installation.
void Sandbox::share_program(const std::string& program) {
  fs::path file = located(program);
  for (int links = 0; file.is_absolute() && is_there(file) && links < kMostLinks; ++links) {
    const fs::path prefix = file.parent_path().parent_path();
    const bool whole = holds_python(prefix);
    const auto holds_it = [&](const Mount& mount) {
      return mount.option == "--ro-bind" && !file.lexically_relative(mount.target).string().starts_with("..");
    };
    if (std::ranges::none_of(mounts_, holds_it)) share(whole ? prefix : file, Access::read);
    if (whole && !is_symlink(file)) file = prefix / "bin/python";  // which a script such as pytest begins with
    if (!is_symlink(file)) break;
    file = (file.parent_path() / read_symlink(file)).lexically_normal();
  }
}

void Sandbox::check_bubblewrap() const {
  std::string why;
  try {
    const Captured ran = run({.argv = {"true"}}, {.seconds = 60});
    if (ran.exit.status == 0) return;
    why = ran.err.substr(0, ran.err.find('\n'));
  } catch (const InputError& error) {
    why = error.what();
  }
  throw InputError(fmt::format(
      "there is no sandbox for the project's code ({}); install bubblewrap and allow it user namespaces, or use a "
      "worker under another user with isolation = \"user\"",
      why));
}

// Outer folders come first, so that what is mounted inside them stays on top.
std::vector<Sandbox::Mount> Sandbox::mounts_with_covers() const {
  std::vector<Mount> mounts = mounts_;
  for (const fs::path& secret : hidden_) {
    if (!is_there(secret)) continue;
    const fs::path real = canonical(secret);
    for (const Mount& shared : mounts_) {
      const fs::path inner = real.lexically_relative(shared.source);
      if (*inner.begin() == "..") continue;
      const fs::path target = inner == "." ? shared.target : shared.target / inner;
      mounts.push_back(is_directory(real) ? Mount{"--tmpfs", {}, target}
                                          : Mount{"--ro-bind", scratch_.path() / "empty", target});
    }
  }
  mounts.insert(mounts.end(), {{"--proc", {}, "/proc"}, {"--dev", {}, "/dev"}});
  std::ranges::stable_sort(mounts, {},
                           [](const Mount& mount) { return std::ranges::distance(mount.target.relative_path()); });
  return mounts;
}

Captured Sandbox::run(Launch launch, const ProcessLimits& limits) const {
  launch.environment.insert(environment_.begin(), environment_.end());
  launch.inherit_environment = false;
  Captured ran = isolation_ == Isolation::user ? supervise(std::move(launch), limits, stop_)
                                               : run_in_bubblewrap(std::move(launch), limits);
  for (std::string* text : {&ran.out, &ran.err}) {
    secrets_.mask(*text);
    *text = masked(std::move(*text));
  }
  return ran;
}

Captured Sandbox::run_in_bubblewrap(Launch launch, const ProcessLimits& limits) const {
  std::string options;
  const auto add = [&](std::initializer_list<std::string_view> words) {
    for (const std::string_view word : words) {
      options.append(word).push_back('\0');
    }
  };
  add({"--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"});
  if (network_) add({"--share-net"});
  for (const auto& [option, source, target] : mounts_with_covers())
    source.empty() ? add({option, target.native()}) : add({option, source.native(), target.native()});
  // Through a file, which `ps` does not show; and not as bwrap's own environment, which its loader would obey.
  for (const auto& [name, value] : launch.environment) add({"--setenv", name, value});
  add({"--chdir", launch.directory.empty() ? "/" : launch.directory.c_str()});
  const Descriptor file(checked(::open(scratch_.write("options", options).c_str(), O_RDONLY | O_CLOEXEC), "open"));
  launch.argv.insert(launch.argv.begin(), {"bwrap", "--args", "3", "--"});
  return supervise({.argv = std::move(launch.argv), .inherit_environment = false, .descriptors = {{3, file.get()}}},
                   limits, stop_);
}

}  // namespace opflake::runner
