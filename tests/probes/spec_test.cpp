#include <gmock/gmock.h>

#include "probes/spec/messages.hpp"
#include "probes/spec/numbers.hpp"
#include "probes/spec/onednn_line.hpp"
#include "probes/spec/surrogate.hpp"
#include "storage/model/errors.hpp"
#include "storage/model/words.hpp"
#include "tests/probes/cases.hpp"

namespace opflake::spec {
namespace {

using test::input;
using test::op_case;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(OpCase, NamesTheCauseOfARefusal) {
  const std::string src = input("src", "2, 3"), image = input("src", "1, 4, 5, 5");
  const std::vector<std::pair<std::string, std::string>> refusals{
      {"{", "not valid JSON"},
      {R"({"op": "relu"})", "\"opcase\": 1"},
      {op_case("fft", src), "unknown op \"fft\""},
      {op_case("relu", src, R"("tolerence": {})"), "unknown key \"tolerence\""},
      {op_case("gelu", src, R"("attrs": {"fast": 1})"), "unknown attribute \"fast\"; gelu has approximate"},
      {op_case("gelu", src, R"("attrs": {"approximate": "sigmoid"})"), "none or tanh"},
      {op_case("softmax", src, R"("attrs": {"axis": 2})"), "no axis 2"},
      {op_case("softmax", src, R"("attrs": {"axis": "last"})"), "`axis` must be a number"},
      {op_case("relu", src + ", " + input("mask", "2")), "unknown input \"mask\""},
      {op_case("matmul", src), "needs the input `weights`"},
      {op_case("matmul", src + ", " + input("weights", "4, 2")), "disagree in their inner size"},
      {op_case("add", src + ", " + input("other", "2")), "do not broadcast"},
      {op_case("conv", image + ", " + input("weights", "2, 3, 3, 3")), "disagree in channels"},
      {op_case("conv", image + ", " + input("weights", "2, 4, 7, 7")), "does not fit"},
      {op_case("max_pool", image, R"("attrs": {"kernel_shape": [2, 2], "strides": [0, 1]})"), "`strides` must be"},
      {op_case("layer_norm", src + ", " + input("scale", "2")), "disagree"},
      {op_case("lrn", image), "needs the attribute `size`"},
      {op_case("transpose", src, R"("attrs": {"perm": [0, 0]})"), "each axis of src once"},
      {op_case("scatter_add", src + ", " + input("index", "2", R"("data": [0, 4])", "s32"), R"("attrs": {"size": 4})"),
       "from 0 to 3"},
      {op_case("group_norm", image, R"("attrs": {"num_groups": 3})"), "must divide the 4 channels"},
      {op_case("attention", src + ", " + input("key", "4, 2") + ", " + input("value", "4, 2")), "disagree"},
      {op_case("resize", image), "needs `sizes` or `scales`"},
      {op_case("resize", image, R"("attrs": {"scales": [0.1]})"), "must leave from 1"},
      {op_case("resize", image, R"("attrs": {"sizes": 3, "mode": "area"})"), "nearest, linear or cubic"},
      {op_case("embedding_bag", src + R"(, "index": {"data": [0, 1]}, "offsets": {"data": [0, 3]})"), "offsets must"},
      {op_case("cdist", src + ", " + input("other", "3, 2")), "the length of a row"},
      {op_case("relu", src + R"(, "src_scale": [1, 2])"), "it needs one value, or 3"},
      {op_case("relu", src + R"(, "dst_zero_point": 0.5)"), "0.5 is not a value of s32"},
      {op_case("relu", src, R"("post_ops": ["softmax"])"), "softmax is no post-op"},
      {op_case("relu", src, R"("post_ops": [{"op": "add", "inputs": {"other": {"data": [[[1]], [[2]]]}}}])"),
       "disagrees with the output's"},
      {op_case("relu", input("src", "2", R"("data": [1])")), "src: the shape [2] has 2 elements, but there are 1"},
      {op_case("relu", input("src", "1", R"("data": [300])", "u8")), "300 is not a value of u8"},
      {op_case("relu", input("src", "1", R"("uniform": [2, 1])")), "low <= high"},
      {op_case("relu", input("src", "0")), "at least 1"},
      {op_case("relu", input("src", "1", R"("npy": "AAAA")")), "does not hold a .npy file"},
      {op_case("relu", src, R"("actual": {"data": [1, 2]})"), "actual: the shape [2] disagrees"},
      {op_case("relu", src, R"("tolerance": {"atol": -1})"), "`atol` must be finite"},
      {op_case("transpose", src, R"("in_place": true)"), "cannot run in place"},
  };
  for (const auto& refusal : refusals) {
    EXPECT_THAT([&] { parse_case(refusal.first); }, ThrowsMessage<InputError>(HasSubstr(refusal.second)))
        << refusal.first;
  }
}

TEST(OpCase, RefusesWhatIsPastALimit) {
  const auto past = [](const std::string& text, const char* limit) {
    EXPECT_THAT([&] { parse_case(text); }, ThrowsMessage<LimitError>(HasSubstr(limit))) << text;
  };
  past(op_case("relu", input("src", "4000000000, 4000000000, 4000000000")), "memory limit");
  past(op_case("add", input("src", "100000, 1") + ", " + input("other", "1, 100000")), "memory limit");
  past(test::matmul_case(4200, 4200, ""), "work limit");
  past(op_case("relu", input("src", "1"), R"("threads": 100000)"), "the limit is 256");
}

TEST(OpCase, TakesOtherSpellings) {
  const OpCase conv =
      parse_case(op_case("Conv2d", input("X", "1, 4, 5, 5") + ", " + input("W", "6, 2, 3, 3") + ", " + input("B", "6"),
                         R"("attrs": {"groups": 2, "padding": 1, "stride": [2, 1]})"));
  EXPECT_EQ(conv.op, "conv");
  EXPECT_TRUE(conv.has("bias"));
  EXPECT_THAT(conv.output.shape, ElementsAre(1, 6, 3, 5));
  EXPECT_EQ(parse_case(op_case("gelu_tanh_grad", input("x", "2") + ", " + input("dy", "2"))).text("approximate"),
            "tanh");
  EXPECT_EQ(parse_case(op_case("pow", input("x", "2") + ", " + input("y", "", R"("data": [3])"))).number("exponent"),
            3);
  EXPECT_EQ(parse_case(op_case("pow", input("x", "2") + ", " + input("y", "2"))).op, "tensor_pow");
}

TEST(OpCase, TakesOnnxsQuantisedOps) {
  const OpCase opcase = parse_case(op_case(
      "QLinearMatMul",
      input("a", "2, 3", R"("uniform": [0, 9])", "u8") + ", " + input("b", "3, 2", R"("uniform": [0, 9])", "s8") +
          R"(, "a_scale": 0.5, "b_scale": [1, 2], "y_scale": 2, "y_zero_point": {"dtype": "s8", "data": 1})",
      R"("post_ops": ["relu6", {"op": "mul", "inputs": {"other": {"data": [1, 2]}}}])"));
  EXPECT_EQ(opcase.output.dtype, Dtype::s8);
  EXPECT_THAT(opcase.input("weights_scale").numbers, ElementsAre(1, 2));
  EXPECT_EQ(opcase.post_ops.at(0).op, "clip");
  EXPECT_EQ(case_text(parse_case(case_text(opcase))), case_text(opcase));
}

TEST(OpCase, WritesALongTensorAsNpy) {
  for (const Dtype dtype : all_of<Dtype>()) {
    OpCase opcase{.op = "relu"};
    Tensor& src = opcase.inputs["src"] = {dtype, {1, 2, 1, kLongestList}, Fill::data, {}, "channels_last"};
    for (std::size_t i = 0; i < 2 * kLongestList; ++i) src.numbers.push_back(round_to(dtype, i / 77.0));
    EXPECT_THAT(case_text(opcase), HasSubstr("npy"));
    const Tensor read = checked_case(opcase).src();
    EXPECT_EQ(read.numbers, src.numbers) << name_of(dtype);
    EXPECT_EQ(read.layout, "acdb");
  }
}

TEST(OpTable, KnowsEachOpInLogsToo) {
  for (const std::string& op : op_names()) {
    if (op.ends_with("_backward") || op == "affine") continue;
    EXPECT_EQ(op_in_logs(folded(op)).row, find_op(op)->row) << op;
  }
  EXPECT_EQ(op_in_logs("avgpool2d").row->name, "average_pool");
  EXPECT_TRUE(op_in_logs("add").ordinary_word);
  EXPECT_EQ(op_in_logs("einsum").row->name, "matmul");
  EXPECT_FALSE(find_op("einsum"));
  EXPECT_FALSE(op_in_logs("pool").row);
}

TEST(OpCase, ReadsNumbersExactly) {
  const OpCase opcase = parse_case(
      op_case("abs", input("src", "4", R"("data": [0.12345678901234566, NaN, -Infinity, "inf"])", "float64")));
  EXPECT_THAT(opcase.src().numbers, ElementsAre(0.12345678901234566, testing::IsNan(), -HUGE_VAL, HUGE_VAL));
  EXPECT_EQ(case_text(parse_case(case_text(opcase))), case_text(opcase));
}

TEST(Numbers, HalfPrecisionRoundsToNearestEven) {
  for (std::uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const float low = std::bit_cast<F16>(bits), high = std::bit_cast<F16>(static_cast<std::uint16_t>(bits + 1));
    ASSERT_EQ(F16(low).bits, bits);
    ASSERT_EQ(F16((low + high) / 2).bits, bits + bits % 2);
    ASSERT_EQ(F16(std::nextafter((low + high) / 2, high)).bits, bits + 1);
  }
  EXPECT_EQ(round_to(Dtype::f16, -65519), -65504);
  EXPECT_EQ(round_to(Dtype::f16, 65520), HUGE_VAL);
  EXPECT_EQ(round_to(Dtype::bf16, 257), 256);
}

TEST(Cells, KeepWhatTheyMeasuredBeforeTheirWorkerWasLost) {
  ReplayCell cell{{.status = CellStatus::fail, .trials = 4, .failures = 4, .over_envelope = 50}};
  accumulate(cell, {{.status = CellStatus::timeout, .detail = "no answer"}});
  EXPECT_EQ(cell.status, CellStatus::timeout);
  EXPECT_EQ(cell.trials, 4);
  EXPECT_TRUE(shows_wrong_result(cell));
}

TEST(Surrogate, ExistsForEveryOpAndIsSmall) {
  for (const std::string& op : op_names()) {
    for (const Shape& shape : {Shape{}, Shape{7}, Shape{64, 512, 224, 224}}) {
      const std::optional<std::string> text = surrogate_case(op, Dtype::bf16, shape);
      ASSERT_TRUE(text) << op << text_of(shape);
      EXPECT_LT(parse_case(*text).work, 1e8) << *text;
    }
  }
  EXPECT_FALSE(surrogate_case("fft", Dtype::f32));
}

OpCase converted(std::string_view line) {
  const std::optional<ConvertedLine> result = convert_onednn_line(line);
  if (!result || result->opcase.empty())
    throw std::runtime_error(fmt::format("no case for {}: {}", line, result ? result->notes.back() : ""));
  return parse_case(result->opcase);
}

TEST(OnednnLine, ReadsOneConvolutionInEveryVersion) {
  const std::string problem = ",alg:convolution_direct,mb2_ic8oc16_ih9oh5kh3sh2dh0ph1_iw9ow4kw3sw2dw0pw0,0.5";
  const std::string tensors =
      "src_f32::blocked:aBcd8b:f0 wei_f32::blocked:ABcd8b8a:f0 bia_f32::blocked:a:f0 dst_f32::blocked:aBcd8b:f0";
  const std::string kernel = "convolution,jit:avx2,forward_training,";
  const std::vector<std::string> starts{
      "mkldnn_verbose,exec," + kernel + "fsrc:nChw8c fwei:OIhw8i8o fbia:x fdst:nChw8c",
      "mkldnn_verbose,exec,cpu," + kernel + tensors,
      "dnnl_verbose,exec,cpu," + kernel + tensors + ",",
      "12: onednn_verbose,1693533460193.346924,exec,cpu," + kernel + tensors + ",",
      "onednn_verbose,primitive,exec,cpu," + kernel +
          "src_f32:a:blocked:aBcd8b::f0 wei_f32:a:blocked:ABcd8b8a::f0 bia_f32:a:blocked:a::f0 "
          "dst_f32:a:blocked:aBcd8b::f0,",
      "onednn_verbose,v1,primitive,exec,cpu," + kernel +
          "src:f32:a:blocked:aBcd8b::f0 wei:f32:a:blocked:ABcd8b8a::f0 bia:f32:a:blocked:a::f0 "
          "dst:f32:a:blocked:aBcd8b::f0,attr-scratchpad:user"};
  for (const std::string& start : starts) {
    SCOPED_TRACE(start);
    const OpCase conv = converted(start + problem);
    EXPECT_THAT(conv.src().shape, ElementsAre(2, 8, 9, 9));
    EXPECT_THAT(conv.output.shape, ElementsAre(2, 16, 5, 4));
    EXPECT_THAT(conv.wholes("pads"), ElementsAre(1, 0, 1, 0));
    EXPECT_EQ(conv.src().layout, "aBcd8b");
    EXPECT_EQ(conv.input("weights").layout, "ABcd8b8a");
    EXPECT_TRUE(conv.has("bias"));
  }
}

TEST(OnednnLine, ReadsBenchdnnLines) {
  const std::vector<std::tuple<std::string, std::string, Shape>> lines{
      {"3:FAILED (errors:2 total:9) (4 ms) __REPRO: --conv --dir=BWD_W g2ic4ih7oc6kh3n\"a:b\"",
       "conv_backward",
       {6, 2, 3, 3}},
      {"./benchdnn --deconv --dt=bf16 mb1ic4iw5oc3ow11kw3sw2", "conv_transpose", {1, 3, 11}},
      {"--pool --alg=avg_p --tag=axb ic3id6kd2sd2", "average_pool", {2, 3, 3, 3, 3}},
      {"--matmul --dt=u8:s8:s32 --wtag=acb --bia-dt=f32 --bia_mask=4 2x3x4:1x4x5", "matmul", {2, 3, 5}},
      {"--ip --cfg=u8s8u8 mb3ic4ih2oc5", "matmul", {3, 5}},
      {"--eltwise --dir=BWD_D --alg=relu --alpha=0.1 3x4", "leaky_relu_backward", {3, 4}},
      {"--softmax --alg=LOGSOFTMAX 3x4", "log_softmax", {3, 4}},
      {"--bnorm --flags=GCH mb2ic3ih4eps0.001", "batch_norm", {2, 3, 4, 4}},
      {"--gnorm --flags=CH g2mb1ic6ih4", "group_norm", {1, 6, 4, 4}},
      {"--lnorm --flags=CM --dir=BWD_D 3x4", "rms_norm_backward", {3, 4}},
      {"--resampling --alg=linear mb1ic3_ih4oh9_iw4ow2", "resize", {1, 3, 9, 2}},
      {"--binary --sdt=s8:u8 --alg=mul 3x4:1x4", "mul", {3, 4}},
      {"--reduction --alg=norm_lp_sum --p=2 3x4x5:3x1x1", "reduce_l2", {3, 1, 1}},
  };
  for (const auto& [line, op, shape] : lines) {
    const OpCase opcase = converted(line);
    EXPECT_EQ(opcase.op, op) << line;
    EXPECT_EQ(opcase.output.shape, shape) << line;
  }
  EXPECT_EQ(converted(std::get<0>(lines[2])).src().layout, "acdeb");
  EXPECT_EQ(converted(std::get<0>(lines[3])).input("weights").dtype, Dtype::s8);
  EXPECT_EQ(converted(std::get<0>(lines[7])).number("epsilon"), 0.001);
}

TEST(OnednnLine, ReadsAttributesInEveryVersion) {
  const std::string start =
      "dnnl_verbose,exec,cpu,convolution,jit,forward_inference,src_u8::blocked:acdb:f0 "
      "wei_s8::blocked:abcd:f0 dst_u8::blocked:acdb:f0,";
  const std::string end = ",alg:convolution_direct,mb1_ic8oc6_ih5oh3kh3sh1dh0ph0_iw5ow3kw3sw1dw0pw0,0.1";
  const std::string bench = "--conv --dt=u8:s8:u8 ", problem = " mb1ic8ih5oc6kh3";
  const std::vector<std::string> lines{
      start + "oscale:2;zero_points:'src:0:7_dst:0:*';post_ops:'sum:0.5;eltwise_relu:1e+01;';" + end,
      start + "attr-oscale:2 attr-zero-points:src:0:7+dst:0:* attr-post-ops:sum:0.5+eltwise_relu:1e+01 " + end,
      start + "attr-scales:wei:1:f32 attr-zero-points:src0:0:7+dst:0:s32 attr-post-ops:sum:0.5:0:u8+eltwise_relu:10" +
          end,
      bench + R"(--attr="oscale=per_oc:2;zero_points=src:common:7_dst:common:1;post_ops='sum:0.5;relu:10'")" + problem,
      bench + "--attr-oscale=per_oc:2* --attr-zero-points=src:common:7*+dst:common:1 " +
          "--attr-post-ops='sum:0.5;relu:10'" + problem,
      bench + "--attr-scales=wei:per_oc --attr-zero-points=src:common:7+dst:common:1 " +
          "--attr-post-ops=sum:0.5+relu:10" + problem};
  for (const std::string& line : lines) {
    SCOPED_TRACE(line);
    const OpCase conv = converted(line);
    EXPECT_THAT(conv.notes, testing::Each(testing::Not(HasSubstr("not honoured"))));
    EXPECT_THAT(conv.input("weights_scale").shape, ElementsAre(6));
    EXPECT_THAT(conv.input("src_zero_point").numbers, ElementsAre(7));
    EXPECT_TRUE(conv.has("dst_zero_point"));
    ASSERT_EQ(conv.post_ops.size(), 2);
    EXPECT_EQ(conv.post_ops[0].attrs.at("scale"), Attribute(std::vector{0.5}));
    EXPECT_EQ(conv.input(conv.post_ops[0].operand).shape, conv.output.shape);
    EXPECT_EQ(conv.post_ops[1].op, "leaky_relu");
    EXPECT_EQ(conv.post_ops[1].attrs.at("alpha"), Attribute(std::vector{10.0}));
  }
}

TEST(OnednnLine, SaysWhatItCannotHonour) {
  EXPECT_THAT(converted("--matmul --attr-fpmath=bf16 --attr-post-ops=relu+dw:k3s1p1 2x3:3x4").notes,
              ElementsAre("The attribute attr-fpmath:bf16 is not honoured.", HasSubstr("post-op dw:k3s1p1 is not")));
  EXPECT_THAT(converted("--matmul --dt=f32:s8:f32 --attr-scales=wei:per_ocic:bf16:2x1 6x4:4x5").notes,
              ElementsAre("The scale of wei is not honoured: it is given by groups."));
  EXPECT_THAT(convert_onednn_line("--pool --alg=median ic3ih6kh3")->notes.back(), HasSubstr("no op for the algorithm"));
  const auto lines = convert_onednn_lines(
      "--concat 2x3:2x3\r\nplain text\n--lrn --dir=BWD_D ic3ih4\n--concat 2x3:2x3\nonednn_verbose,info,cpu,isa:Intel "
      "AVX2\n");
  ASSERT_EQ(lines.size(), 2);
  EXPECT_THAT(lines[0].notes.back(), HasSubstr("no op for this primitive"));
  EXPECT_THAT(lines[1].notes.back(), HasSubstr("no backward op"));
}

TEST(OnednnLine, SurvivesBeingCutAnywhere) {
  for (const std::string_view line :
       {"onednn_verbose,v1,primitive,exec,cpu,matmul,gemm:jit,undef,src:f32::blocked:ab::f0 wei:f32::blocked:ba::f0 "
        "bia:f32::blocked:ab::f0_mask2 dst:f32::blocked:ab::f0,,,3x4:4x5,0.1",
        "--conv --dt=u8:s8:u8 --stag=aBx16b g2mb1ic4ih7oc6oh4kh3sh2dh0ph1", "--reduction --alg=sum 3x4:3x1",
        "--matmul --dt=u8:s8:u8 --attr-scales=src:common:0.5+wei:per_oc+dst:0 --attr-zero-points=src:per_dim_1 "
        "--attr-post-ops=sum:2:1:s8+add:f32:per_dim_01:ab+prelu:2+clip:0:6:2 3x4:4x5",
        "--bnorm --flags=G mb2ic3ih4"}) {
    for (std::size_t at = 0; at < line.size(); ++at) {
      for (const std::string& damaged : {std::string(line.substr(0, at)), std::string(line).erase(at, 1)}) {
        const std::optional<ConvertedLine> result = convert_onednn_line(damaged);
        EXPECT_TRUE(!result || !result->notes.empty() || parse_case(result->opcase).work > 0) << damaged;
      }
    }
  }
}

}  // namespace
}  // namespace opflake::spec
