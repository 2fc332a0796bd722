#include "server/ingest/level_spellings.hpp"

#include <algorithm>
#include <span>
#include <string>

#include "server/ingest/text/scan.hpp"
#include "storage/model/words.hpp"

namespace opflake::ingest {
namespace {

struct LevelSpelling {
  std::string_view part;  // in letters and digits alone
  Isa level;
};

// The first that a value contains decides.
constexpr LevelSpelling kCapSpellings[] = {{"amx", Isa::amx},           {"avx512e4", Isa::amx},
                                           {"bf16", Isa::avx512_bf16},  {"fp16", Isa::avx512_bf16},
                                           {"avx10", Isa::avx512_bf16}, {"avx512e3", Isa::avx512_bf16},
                                           {"avx2", Isa::avx2},         {"haswell", Isa::avx2},
                                           {"vnni", Isa::avx512_vnni},  {"avx512e", Isa::avx512_vnni},
                                           {"avx512", Isa::avx512},     {"skylakex", Isa::avx512},
                                           {"avx", Isa::avx},           {"sandybridge", Isa::avx},
                                           {"sse4", Isa::sse41},        {"nehalem", Isa::sse41},
                                           {"sve256", Isa::sve},        {"sve2", Isa::sve2},
                                           {"sve", Isa::sve},           {"neoversev1", Isa::sve},
                                           {"a64fx", Isa::sve},         {"neoversen1", Isa::neon},
                                           {"neoverse", Isa::sve2},     {"simd", Isa::neon},
                                           {"neon", Isa::neon},         {"armv8", Isa::neon}};

constexpr LevelSpelling kOnednnHeaderSpellings[] = {
    {"amx", Isa::amx},           {"avx10", Isa::avx512_bf16}, {"avx2", Isa::avx2}, {"bfloat16", Isa::avx512_bf16},
    {"boost", Isa::avx512_vnni}, {"avx512", Isa::avx512},     {"avx", Isa::avx},   {"sse4", Isa::sse41},
    {"sve", Isa::sve},           {"simd", Isa::neon}};

std::optional<Isa> first_spelled(std::span<const LevelSpelling> spellings, std::string_view value) {
  const std::string plain = folded(value);
  const auto found = std::ranges::find_if(spellings, [&](const LevelSpelling& row) { return has(plain, row.part); });
  return found == spellings.end() ? std::nullopt : std::optional(found->level);
}

}  // namespace

std::optional<Isa> level_of_cap(std::string_view value) { return first_spelled(kCapSpellings, value); }

std::optional<Isa> level_of_onednn_header(std::string_view value) {
  return first_spelled(kOnednnHeaderSpellings, value);
}

}  // namespace opflake::ingest
