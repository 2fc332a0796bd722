#include <re2/re2.h>

#include "server/ingest/text/clean.hpp"
#include "server/ingest/text/scan.hpp"
#include "server/ingest/upload.hpp"

namespace opflake::ingest {
namespace {

struct CpuFamily {
  LazyRE2 model;
  Isa level;
};

// The first match decides. Names that clouds give without a model number, such as "Xeon CPU @ 2.20GHz", match none.
const CpuFamily kCpuFamilies[] = {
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
};

}  // namespace

Machine machine_from_model(std::string_view model) {
  Machine machine{.cpu = valid_utf8(std::string(trim(model)))};
  if (has_any(model, {"Intel", "INTEL", "Xeon"})) machine.vendor = "intel";
  if (has_any(model, {"AMD", "EPYC", "Ryzen"})) machine.vendor = "amd";
  if (model.empty()) return machine;
  for (const CpuFamily& family : kCpuFamilies) {
    if (!RE2::PartialMatch(machine.cpu, *family.model)) continue;
    machine.isa = family.level;
    break;
  }
  return machine;
}

}  // namespace opflake::ingest
