#include "server/rerun/suite.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "probes/cpu/method.hpp"
#include "probes/rerun/plugin.hpp"
#include "server/rerun/workspace.hpp"
#include "server/system/files.hpp"

namespace opflake::rerun {
namespace {

bool is_gtest_program(const std::string& path) {
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  const auto holds = [&](std::string_view text) {
    return ::memmem(bytes.data(), bytes.size(), text.data(), text.size());
  };
  return bytes.starts_with("\177ELF") && (holds("GTEST_SHARD_STATUS_FILE") || holds("libgtest"));
}

void prepend_to(Launch& launch, const char* variable, const std::string& value, char separator) {
  const char* before = std::getenv(variable);
  launch.environment[variable] = before && *before ? fmt::format("{}{}{}", value, separator, before) : value;
}

std::string unpacked_plugin(const std::filesystem::path& folder) {
  static std::mutex unpacking;
  const std::scoped_lock lock(unpacking);
  const std::filesystem::path archive = folder / "plugin.zip";
  if (!std::filesystem::exists(archive)) write_file(archive, plugin_archive());
  return archive;
}

}  // namespace

RunnerKind kind_of(const std::vector<std::string>& command) {
  const auto names = [&](std::string_view pattern) {
    const RE2 program(fmt::format("(?:.*/)?(?:{})", pattern));
    return std::ranges::any_of(command, [&](const std::string& word) { return RE2::FullMatch(word, program); });
  };
  if (names(R"((-m)?py\.?test(-3)?)")) return RunnerKind::pytest;
  if (names("ctest")) return RunnerKind::ctest;
  return is_gtest_program(located(command.at(0))) ? RunnerKind::gtest : RunnerKind::command;
}

Launch Suite::launch(const Setting& setting) const {
  throw_if_stopped();
  Launch launch{.argv = command};
  if (const Cpu& as = cpus.at(setting.cpu); as.method != cpu::Method::native) {
    launch.argv.insert(launch.argv.begin(), {own_program(), "as-cpu", "--method", as.method_name(), as.profile, "--"});
  }
  // A value that the user has fixed is part of the test.
  const char* hash_seed = std::getenv("PYTHONHASHSEED");
  if (!hash_seed || !std::isdigit(*hash_seed)) launch.environment["PYTHONHASHSEED"] = std::to_string(setting.process);
  // Threads that spin while idle would take the cores from the other cells.
  if (!std::getenv("OMP_WAIT_POLICY")) launch.environment["OMP_WAIT_POLICY"] = "passive";
  for (const char* variable : {"OPFLAKE_ONEDNN", "TF_ENABLE_ONEDNN_OPTS", "FLAGS_use_mkldnn", "FLAGS_use_onednn"}) {
    launch.environment[variable] = setting.onednn ? "1" : "0";
  }
  for (const char* variable :
       {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"}) {
    if (setting.threads > 0) launch.environment[variable] = std::to_string(setting.threads);
  }
  launch.environment["OPFLAKE_SEED"] = std::to_string(setting.seed + setting.process);
  return launch;
}

void add_pytest_plugin(Launch& launch, const std::filesystem::path& folder) {
  prepend_to(launch, "PYTHONPATH", unpacked_plugin(folder), ':');
  prepend_to(launch, "PYTEST_PLUGINS", "opflake_pytest", ',');
}

void add_python_startup(Launch& launch, const std::filesystem::path& folder) {
  prepend_to(launch, "PYTHONPATH", fmt::format("{0}/startup:{0}", unpacked_plugin(folder)), ':');
}

}  // namespace opflake::rerun
