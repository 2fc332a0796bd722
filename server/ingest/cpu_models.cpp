#include "server/ingest/cpu_models.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"

namespace opflake::ingest {
namespace {

struct CpuGeneration {
  LazyRE2 model;
  Isa level;
};

// The first match decides. Names that clouds give without a model number, such as "Xeon CPU @ 2.20GHz", match none.
const CpuGeneration kCpuGenerations[] = {
    {{R"((?i)Sapphire ?Rapids|Emerald ?Rapids|Granite ?Rapids|Xeon.* Max 9\d\d\d|Xeon.* w\d-[23][45]\d\d)"}, Isa::amx},
    {{R"((?i)(Platinum|Gold|Silver|Bronze) \d[45]\d\d|Xeon\S* 6\d\d\dP)"}, Isa::amx},
    {{R"((?i)Cooper ?lake|(Platinum|Gold) \d3\d\dHL?\b)"}, Isa::avx512_bf16},
    {{R"((?i)Cascade ?lake|Ice ?lake|(Platinum|Gold|Silver|Bronze) \d[23]\d\d|Xeon.* W-[23][23]\d\d)"},
     Isa::avx512_vnni},
    {{R"((?i)Xeon.*Skylake|(Platinum|Gold|Silver|Bronze) \d1\d\d|Xeon.* [WD]-[23]1\d\d)"}, Isa::avx512},
    {{R"((?i)i[3579]-(11\d\d\d|1[01]\d\dG\d)|i9-(10\d\d\dX|10980XE))"}, Isa::avx512_vnni},
    {{R"((?i)i[79]-[79][89]\d\dX)"}, Isa::avx512},
    {{R"((?i)Haswell|Broadwell|E[357]-\s?\d{4}\w? v[3-6]|Xeon\S* 6\d\d\dE|Xeon.* E-2[12]\d\d)"}, Isa::avx2},
    {{R"((?i)Sandy ?Bridge|Ivy ?Bridge|E[35]-\s?\d{4}|E7-\s?\d{4} v2|i[357]-[23]\d\d\d|i7-4[89]\d0[KX])"}, Isa::avx},
    {{R"((?i)i[3579]-([4-9]\d\d\d|1[0234]\d\d)|Core\S* Ultra)"}, Isa::avx2},
    {{R"((?i)Nehalem|Westmere|Xeon.* [XEL]5[56]\d\d)"}, Isa::sse41},
    {{R"((?i)EPYC[ -](Genoa|Turin|[489]\w\w[45])|Ryzen (\d |Threadripper )(PRO )?(7[6-9]\d\d(X|WX|\b)|[78]\d4\d|9\d\d\d))"},
     Isa::avx512_bf16},
    {{R"((?i)EPYC[ -](Rome|Milan|7\w\w\w)|Ryzen (\d |Threadripper )(PRO )?[1-6]\d\d\d)"}, Isa::avx2},
    {{R"((?i)Neoverse[ _-]?(V[23]|N[23])|Graviton ?[45]|\bGrace\b|\bG[HB][23]00\b|Axion|Cobalt[ -]?[12]00|Yitian)"},
     Isa::sve2},
    {{R"((?i)Neoverse[ _-]?V1|Graviton ?3|A64FX)"}, Isa::sve},
    // Apple's chips have no SVE, although the M4 has its streaming form.
    {{R"((?i)Neoverse[ _-]?N1|Graviton ?2?\b|Altra|Ampere[ -]?(One|1)|ThunderX|Kunpeng[ -]?920|Cortex-A[57]\d\b|Apple M\d)"},
     Isa::neon},
};

struct ArmPart {
  std::string_view implementer;
  std::string_view part;
  std::string_view model;  // as lscpu has it, so that both name one machine alike
};

constexpr ArmPart kArmParts[] = {
    {"0x41", "0xd03", "Cortex-A53"},  {"0x41", "0xd07", "Cortex-A57"},     {"0x41", "0xd08", "Cortex-A72"},
    {"0x41", "0xd0b", "Cortex-A76"},  {"0x41", "0xd0c", "Neoverse-N1"},    {"0x41", "0xd40", "Neoverse-V1"},
    {"0x41", "0xd49", "Neoverse-N2"}, {"0x41", "0xd4f", "Neoverse-V2"},    {"0x41", "0xd84", "Neoverse-V3"},
    {"0x41", "0xd8e", "Neoverse-N3"}, {"0x43", "0x0af", "ThunderX2-99xx"}, {"0x46", "0x001", "A64FX"},
    {"0x48", "0xd01", "Kunpeng-920"}, {"0xc0", "0xac3", "Ampere-1"},       {"0xc0", "0xac4", "Ampere-1a"}};

constexpr std::pair<std::string_view, std::string_view> kArmImplementers[] = {
    {"0x41", "arm"},       {"0x43", "Cavium"}, {"0x46", "FUJITSU"},
    {"0x48", "HiSilicon"}, {"0x61", "apple"},  {"0xc0", "Ampere"}};

}  // namespace

Machine machine_from_model(std::string_view model) {
  Machine machine{.cpu = valid_utf8(std::string(trim(model)))};
  if (has_any(model, {"Intel", "INTEL", "Xeon"})) machine.vendor = "intel";
  if (has_any(model, {"AMD", "EPYC", "Ryzen"})) machine.vendor = "amd";
  if (has_any(model, {"Neoverse", "Cortex", "Graviton"})) machine.vendor = "arm";
  if (model.size() > 7 && model.starts_with("Apple M") && is_digit(model[7])) machine.vendor = "apple";
  if (model.empty()) return machine;
  for (const CpuGeneration& generation : kCpuGenerations) {
    if (!RE2::PartialMatch(machine.cpu, *generation.model)) continue;
    machine.isa = generation.level;
    break;
  }
  return machine;
}

Machine machine_from_arm_part(std::string_view implementer, std::string_view part) {
  Machine machine{.cpu = fmt::format("Arm core {} {}", implementer, part)};
  for (const ArmPart& known : kArmParts) {
    if (known.implementer == implementer && known.part == part) machine = machine_from_model(known.model);
  }
  for (const auto& [number, vendor] : kArmImplementers) {
    if (number == implementer) machine.vendor = vendor;
  }
  return machine;
}

}  // namespace opflake::ingest
