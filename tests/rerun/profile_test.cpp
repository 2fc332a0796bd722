#include "probes/cpu/profile.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "probes/cpu/cpuid.hpp"
#include "probes/cpu/cpuid_sites.hpp"
#include "probes/cpu/switches.hpp"
#include "server/system/files.hpp"
#include "storage/model/errors.hpp"

namespace opflake::cpu {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Registers host_with_everything(std::uint32_t, std::uint32_t) { return {~0U, ~0U, ~0U, ~0U}; }

TEST(Profiles, HaveTheirLevels) {
  const std::map<std::string, Isa> levels{{"nehalem", Isa::sse41},    {"ivybridge", Isa::avx},
                                          {"Haswell", Isa::avx2},     {"zen2", Isa::avx2},
                                          {"skylake-x", Isa::avx512}, {"cascadelake", Isa::avx512_vnni},
                                          {"zen4", Isa::avx512_bf16}, {"sapphirerapids", Isa::amx}};
  for (const auto& [name, level] : levels) EXPECT_EQ(level_of(find_profile(name)), level) << name;
}

TEST(Profiles, NeedOnlyTheFeaturesThatSelectKernels) {
  EXPECT_THAT(missing_features(find_profile("cascadelake"), find_profile("zen4")), ElementsAre());
  EXPECT_THAT(missing_features(find_profile("zen2"), find_profile("haswell")), ElementsAre());
  EXPECT_THAT(missing_features(find_profile("cascadelake"), find_profile("skylake-x")), ElementsAre("avx512_vnni"));
}

TEST(Cpuid, ShowsExactlyTheProfilesFeaturesOnAHostWithAll) {
  for (const Profile& profile : builtin_profiles()) {
    for (const Feature& feature : known_features()) {
      const Registers bits = answer(profile, feature.leaf, feature.subleaf, host_with_everything);
      EXPECT_EQ((bits[feature.reg] >> feature.bit & 1) != 0, profile.flags.contains(feature.flag))
          << profile.name << " " << feature.flag;
    }
  }
}

// The expected words follow from the bit positions in Intel's manual.
TEST(Cpuid, AnswersAsSkylakeOnANewerHost) {
  const Profile skylake = find_profile("skylake-x");
  EXPECT_EQ(answer(skylake, 0, 0, host_with_everything), (Registers{0xd, 0x756e6547, 0x6c65746e, 0x49656e69}));
  EXPECT_EQ(answer(skylake, 1, 0, host_with_everything)[eax], 0x50654U);
  EXPECT_EQ(answer(skylake, 7, 0, host_with_everything), (Registers{0, 0xd18f0329, 0, 0}));
  EXPECT_EQ(answer(skylake, 7, 1, host_with_everything), Registers{});
  EXPECT_EQ(answer(find_profile("zen4"), 1, 0, host_with_everything)[eax], 0xa10f11U);
  EXPECT_EQ(answer(find_profile("zen4"), 7, 0, host_with_everything)[eax], 1U);
  const Registers cache = answer(skylake, 4, 2, host_with_everything);
  EXPECT_EQ(((cache[ebx] >> 22) + 1) * ((cache[ebx] & 0xfff) + 1) * (cache[ecx] + 1), 1U << 20);
}

TEST(Cpuid, KeepsTheHostsSaveAreaAndGrantsNothingThatItLacks) {
  EXPECT_EQ(answer(find_profile("haswell"), 0xd, 0, host_with_everything), host_with_everything(0, 0));
  const auto bare_host = [](std::uint32_t leaf, std::uint32_t) { return Registers{leaf == 0 ? 0xdU : 0}; };
  EXPECT_EQ(answer(find_profile("zen4"), 7, 0, bare_host), Registers{});
}

TEST(Lscpu, IsReadAloneOrInsideALog) {
  const std::vector<std::string> texts{
      "Vendor ID:  GenuineIntel\n  BIOS Model name: pc\n  Model name: Xeon Gold\n    CPU family: 6\n    Model:  85\n"
      "    Flags:  fpu sse2 sse4_1 xsave avx a\n            vx2 fma\n  L1d:  128 KiB (4 instances)\n  L2: 4 MiB (4 "
      "instances)\n",
      "2026-01-02T03:04:05.6Z Vendor ID: GenuineIntel\r\n2026-01-02T03:04:05.6Z CPU family: 6\r\n"
      "2026-01-02T03:04:05.6Z Model: 85\r\n2026-01-02T03:04:05.6Z \x1b[1mModel name:\x1b[0m Xeon Gold\r\n"
      "2026-01-02T03:04:05.6Z L1d cache: 32K\r\n2026-01-02T03:04:05.6Z Flags: sse2 sse4_1 xsave avx avx2 fma\r\n",
      "vendor_id\t:\u00a0GenuineIntel\rcpu family\t: 6\nmodel\t\t: 85\nmodel name\t: Xeon Gold\n"
      "flags\t\t: sse2 sse4_1 xsave avx avx2 fma\nvmx flags\t: avx512f\n"};
  for (const std::string& text : texts) {
    const Profile profile = profile_from_lscpu(text);
    EXPECT_EQ(describe(profile), "GenuineIntel family 6 model 85, avx2");
    EXPECT_EQ(profile.model_name, "Xeon Gold");
    EXPECT_THAT(profile.flags, ElementsAre("avx", "avx2", "fma", "sse4_1", "xsave"));
    EXPECT_THAT(profile.cache_kb, ElementsAre(32, 1024, 16384));
    EXPECT_EQ(to_json(profile_from_json(to_json(profile))), to_json(profile));
  }
  EXPECT_THAT([] { profile_from_lscpu("Model: 85\n"); }, ThrowsMessage<InputError>(HasSubstr("gives no flags")));
  EXPECT_THAT([] { profile_from_lscpu("Features\t: fp asimd\n"); }, ThrowsMessage<InputError>(HasSubstr("an Arm CPU")));
}

TEST(Switches, KeepFbgemmOffVnniBelowAvx2) {
  EXPECT_THAT(switches_for(Isa::avx), Contains(testing::Pair("FBGEMM_ENABLE_INSTRUCTIONS", "AVX2")));
  EXPECT_THAT(switches_for(Isa::avx512), Contains(testing::Pair("ONEDNN_MAX_CPU_ISA", "AVX512_CORE")));
}

TEST(CpuidSites, LeaveOutTheSameBytesInsideAnInstruction) {
  const std::string program = read_file(install_root() / "tests/cpu_witness");
  const std::size_t lookalike = program.find("\x22\x0f\xa2\x11");
  ASSERT_NE(lookalike, std::string::npos);
  EXPECT_THAT(find_cpuid_sites(program),
              testing::AllOf(testing::SizeIs(testing::Ge(2)), testing::Not(Contains(lookalike + 1))));
}

TEST(CpuidSites, AreTheInstructionsBytesEvenInADamagedFile) {
  const std::string program = read_file(install_root() / "tests/cpu_witness");
  EXPECT_TRUE(rc::check([&] {
    std::string damaged = program.substr(0, *rc::gen::inRange<std::size_t>(0, 2 * program.size()) + 1024);
    for (int i = 0; i < 8; ++i) damaged[*rc::gen::inRange(4, 1024)] = *rc::gen::arbitrary<char>();
    for (const std::uint64_t site : find_cpuid_sites(damaged)) RC_ASSERT(damaged.substr(site, 2) == "\x0f\xa2");
  }));
}

}  // namespace
}  // namespace opflake::cpu
