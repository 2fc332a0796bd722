#include "storage/model/levels.hpp"

#include <gmock/gmock.h>

#include "server/ingest/cpu_models.hpp"
#include "server/ingest/level_spellings.hpp"
#include "server/ingest/machine.hpp"

namespace opflake::ingest {
namespace {

TEST(IsaLevels, KeepTheirStoredBits) {
  const std::vector<std::string_view> by_bit{"sse41",       "avx", "avx2", "avx512", "avx512-vnni",
                                             "avx512-bf16", "amx", "neon", "sve",    "sve2"};
  ASSERT_EQ(by_bit.size(), kIsaLevels.size());
  for (std::size_t bit = 0; bit < by_bit.size(); ++bit)
    EXPECT_EQ(bit_of(parse_name<Isa>(by_bit[bit]).value()), 1 << bit);
}

TEST(IsaLevels, OfTwoFamiliesNeverIncludeEachOther) {
  for (const Isa one : all_of<Isa>()) {
    for (const Isa other : all_of<Isa>())
      EXPECT_EQ(includes(one, other) || includes(other, one), family_of(one) == family_of(other));
  }
  EXPECT_THAT(levels_up_to(Isa::sve), testing::ElementsAre(Isa::neon, Isa::sve));
  EXPECT_EQ(level_above(Isa::amx), std::nullopt);
}

TEST(IsaLevels, AreReadBackFromTheSwitchesThatSetThem) {
  for (const IsaLevel& level : kIsaLevels) {
    for (const std::string_view value : {level.switches.onednn, level.switches.mkl, level.switches.xla})
      EXPECT_TRUE(value.empty() || level_of_cap(value) == level.isa) << value;
  }
}

TEST(IsaLevels, OfArmAreReadFromEveryKindOfDescription) {
  const std::pair<const char*, std::optional<Isa>> texts[] = {
      {"Features\t: fp asimd aes sve svei8mm\n", Isa::sve},
      {"Model name: Neoverse-N2\nFlags: fp asimd aes\n", Isa::neon},  // a virtual machine that hides SVE
      {"Flags: fp asimd sve sve\n       2 sveaes\n", Isa::sve2},
      {"machdep.cpu.brand_string: Apple M4 Max\n", Isa::neon},
      {"CPU:\nApple M1 (Virtual)\n", Isa::neon},
      {"NumPy CPU features: NEON NEON_FP16 ASIMD ASIMDHP* SVE?\n", Isa::neon},
      {"CPU capability usage: SVE256\n", Isa::sve},
      {"onednn_verbose,v1,info,cpu,isa:AArch64 SVE (256 bits)\n", Isa::sve},
      {"onednn_verbose,info,cpu,isa:AArch64 (with Advanced SIMD & floating-point)\n", Isa::neon},
      {"Model name: Neoverse-V2\nonednn_verbose,v1,info,cpu,isa:AArch64 SVE (128 bits)\n", Isa::sve2},
      {"Model name: Neoverse-V2\n+ export ONEDNN_MAX_CPU_ISA=ADVANCED_SIMD\n", Isa::neon},
      {"Model name: Neoverse-V2\n+ export ONEDNN_MAX_CPU_ISA=SVE_256\n", Isa::sve},
      {"Model name: Neoverse-V1\n+ export ATEN_CPU_CAPABILITY=avx2\n", Isa::sve},
      {"Flags: sse2 avx avx2\n+ export OPENBLAS_CORETYPE=ARMV8\n", Isa::avx2},
      {"Features: height weight age\nflags: -march=armv8-a+sve\n", std::nullopt},
      {"Model name: POWER9\nCPU capability usage: VSX\n", std::nullopt}};
  for (const auto& [text, level] : texts) EXPECT_EQ(read_machine(text).isa, level) << text;
}

TEST(IsaLevels, AreNotLostToLinesThatOnlyLookLikeLscpu) {
  const std::string lscpu = "Vendor ID: ARM\nModel name: Neoverse-V1\nFlags: fp asimd sve\n";
  for (const char* line : {"Model name: resnet50\n", "Model Name: bert-base\n", "Features: sse2\n", "Flags: verbose\n"})
    EXPECT_EQ(read_machine(lscpu + line), read_machine(lscpu)) << line;
}

TEST(IsaLevels, FollowFromTheNamesOfArmServers) {
  const std::pair<const char*, Isa> models[] = {
      {"AWS Graviton2", Isa::neon}, {"Graviton3E", Isa::sve},        {"AWS Graviton 4", Isa::sve2},
      {"Ampere Altra", Isa::neon},  {"Ampere-1a", Isa::neon},        {"A64FX", Isa::sve},
      {"NVIDIA Grace", Isa::sve2},  {"Azure Cobalt 100", Isa::sve2}, {"Google Axion", Isa::sve2}};
  for (const auto& [model, level] : models) EXPECT_EQ(machine_from_model(model).isa, level) << model;
}

TEST(IsaLevels, LscpuAndCpuinfoNameOneArmMachineAlike) {
  EXPECT_EQ(read_machine("Features\t: fp asimd sve\nCPU implementer\t: 0x41\nCPU part\t: 0xd40\n"),
            read_machine("Vendor ID: ARM\n  Model name: Neoverse-V1\n    Flags: fp asimd sve\n"));
  EXPECT_EQ(read_machine("Vendor ID: Apple\nModel name: -\nFlags: fp asimd\n"),
            (Machine{.vendor = "apple", .isa = Isa::neon}));
}

}  // namespace
}  // namespace opflake::ingest
