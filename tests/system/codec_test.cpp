#include <gmock/gmock.h>

#include <cmath>

#include "storage/json/records.hpp"

namespace opflake {
namespace {

TEST(Codec, EscapesEveryByteAsBoostDoes) {
  for (int byte = 0; byte < 256; ++byte) {
    const std::string text{'a', static_cast<char>(byte)};
    const json::value document = json::object{{text, json::array{text, -byte, byte > 9, nullptr}}};
    EXPECT_EQ(json::print(document), boost::json::serialize(document));
  }
}

TEST(Codec, WritesTheContractsNames) {
  const Finding finding{.error = ErrorFigure{INFINITY, 0.02}, .verdict = {.class_ = Class::isa_dependent}};
  const std::string text = json::to_text(finding);
  EXPECT_THAT(text, testing::HasSubstr(R"("error":{"value":"inf","bound":0.02,"metric":"absolute"})"));
  EXPECT_THAT(text, testing::HasSubstr(R"("class":"isa-dependent")"));
  EXPECT_EQ(json::to_text(json::from_text<Finding>(text)), text);
}

TEST(Codec, LeavesAbsentMembersAtTheirDefaults) {
  const auto cell = json::from_text<Cell>(R"({"isa": "avx512-vnni", "added_later": 1})");
  EXPECT_EQ(cell.isa, Isa::avx512_vnni);
  EXPECT_EQ(cell.status, CellStatus::unavailable);
}

TEST(Codec, RefusesAWrongTypeOrName) {
  EXPECT_THROW(json::from_text<Cell>(R"({"isa": "altivec"})"), InputError);
  EXPECT_THROW(json::from_text<Cell>(R"({"trials": 1.5})"), InputError);
  EXPECT_THROW(json::from_text<Cell>("{"), InputError);
}

}  // namespace
}  // namespace opflake
