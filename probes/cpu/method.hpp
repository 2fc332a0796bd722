#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/cpu/profile.hpp"
#include "storage/model/cpu_method.hpp"

namespace opflake::cpu {

struct ChosenMethod {
  Method method = Method::native;
  std::string proof;  // what a program found under it, or what it does not reach
};

/// The most exact method that works here, or `wanted`. One that answers CPUID is first tried on `opflake as-cpu
/// --describe`. Throws InputError with the missing features, or with why the wanted method fails.
/// Call from the `opflake` program, with one thread.
ChosenMethod choose_method(const Profile& profile, std::optional<Method> wanted = {});

/// Replaces this process with the command. Throws std::system_error if that cannot be started.
[[noreturn]] void exec_as(const Profile& profile, Method method, std::vector<std::string> command);

}  // namespace opflake::cpu
