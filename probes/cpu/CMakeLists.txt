find_package(zydis REQUIRED)

opflake_library(cpu SOURCES
  features.cpp
  levels.cpp
  lscpu.cpp
)

opflake_library(as_cpu SOURCES
  cpuid.cpp
  cpuid_sites.cpp
  lscpu_profile.cpp
  method.cpp
  patcher.cpp
  pins.cpp
  profile.cpp
  switches.cpp
  tracee.cpp
  tracer.cpp
USES opflake_cpu opflake_json opflake_system re2 Zydis::Zydis)
opflake_embed(opflake_as_cpu cpu_profiles profiles.json)
