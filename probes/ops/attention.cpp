#include <cmath>

#include "probes/ops/noise.hpp"
#include "probes/ops/walk.hpp"
#include "probes/spec/numbers.hpp"

namespace opflake::ops {
namespace {

// One head's matrices.
struct Head {
  Array query;
  Array key;
  Array value;
  Array mask;  // is added to the scores
};

// How much each query attends to each key.
struct Shares {
  Array value;
  Array cap_slope = 1;
  Array noise = 0;      // of each by itself
  Array row_noise = 0;  // relative, and common to a row
};

double scale_of(const Inputs& in, const Head& head) {
  return in.opcase.attrs.contains("scale") ? in.attribute("scale") : 1 / std::sqrt(head.key.shape()[1]);
}

// Independent errors add up to no more than their sum, nor than this many times the root of their squares.
constexpr double kReach = 3;

Array row_total_noise(const Array& noise) {
  const Shape row{noise.shape()[0], 1};
  return min(sum(noise, row), kReach * sqrt(sum(noise * noise, row)));
}

// Of `noise @ x`.
Array independent_noise(const Array& noise, const Array& x) {
  return min(matmul(noise, abs(x)), kReach * sqrt(matmul(noise * noise, x * x)));
}

Array product_noise(const Inputs& in, const Array& left, const Array& right, const Array& product) {
  return sum_noise(in, matmul(abs(left), abs(right)), product, right.shape()[0]);
}

Shares shares_of(const Inputs& in, const Head& head) {
  const Shape row{head.query.shape()[0], 1};
  const Dtype accumulator = accumulator_of(in.opcase);
  const double scale = scale_of(in, head), cap = in.attribute("softcap");
  const Array keys = flip(head.key), products = matmul(head.query, keys);
  const Array bent = cap ? apply(Unary::tanh, products * (scale / cap)) : 0;
  const Array scores = (cap ? cap * bent : scale * products) + head.mask;
  // A row whose every key is masked gives zeros, as in PyTorch.
  const Array open = 1 - (0 - scores > spec::range_of(accumulator).highest);
  const Array peak = reduce(Reduction::max, scores, row), shifted = where(open, scores - peak);
  const Array terms = where(open, exp(shifted)), total = sum(terms, row);
  Shares shares{where(total, terms / total), 1 - bent * bent};
  if (!in.reference) return shares;

  const Array sizes = where(open, abs(scores));
  Array relative = std::abs(scale) * shares.cap_slope * product_noise(in, head.query, keys, products) + sizes -
                   2 * shifted + kExponentialNoise * (1 + std::abs(cap) * max(bent, 0 - bent));
  if (in.opcase.narrow_steps) relative = relative + storage_noise(in, 2 * sizes + abs(scale * products));
  const Array noise = shares.value * min(relative, 1 / unit_roundoff(accumulator));
  // The shares are stored in the inputs' type before they are multiplied by the values.
  shares.noise = noise + where(open, storage_noise(in, shares.value));
  shares.row_noise = positive_sum_noise(in, terms, total) + row_total_noise(noise);
  // A backward pass computes them again, from the logarithm of their total.
  if (in.opcase.backward()) shares.row_noise = shares.row_noise + where(total, 2 * abs(peak) + 4 * log(total));
  return shares;
}

Result weighted_values(const Inputs& in, const Head& head, const Shares& shares) {
  const Array out = matmul(shares.value, head.value);
  if (!in.reference) return {out};
  return {out, product_noise(in, shares.value, head.value, out) + independent_noise(shares.noise, head.value) +
                   shares.row_noise * abs(out)};
}

Result value_gradient(const Inputs& in, const Shares& shares, const Array& dy) {
  const Array by_key = flip(shares.value), dv = matmul(by_key, dy);
  if (!in.reference) return {dv};
  return {dv, product_noise(in, by_key, dy, dv) +
                  independent_noise(flip(shares.noise + shares.row_noise * shares.value), dy)};
}

Result head_gradient(const Inputs& in, const Head& head, const Shares& shares, const Array& dy) {
  const std::string& wrt = in.opcase.text("wrt");
  if (wrt == "value") return value_gradient(in, shares, dy);
  const Shape row{dy.shape()[0], 1};
  const Array values = flip(head.value), d_shares = matmul(dy, values), level = sum(shares.value * d_shares, row);
  const Array factor = scale_of(in, head) * shares.cap_slope, gain = factor * shares.value;
  const Array d_scores = gain * (d_shares - level);
  const Array left = wrt == "src" ? d_scores : flip(d_scores), &right = wrt == "src" ? head.key : head.query;
  const Array gradient = matmul(left, right);
  if (!in.reference) return {gradient};

  // Kernels take the level from the stored output.
  const Result out = weighted_values(in, head, shares);
  const Array level_noise = row_total_noise(abs(dy) * (out.envelope + storage_noise(in, out.value))) +
                            sum_noise(in, sum(abs(dy * out.value), row), level, dy.shape()[1]);
  Array d_shares_noise = product_noise(in, dy, values, d_shares);
  if (in.opcase.narrow_steps) d_shares_noise = d_shares_noise + storage_noise(in, d_shares);
  const Array noise =
      abs(factor * (d_shares - level)) * shares.noise + abs(gain) * d_shares_noise + storage_noise(in, d_scores);
  const Array own = product_noise(in, left, right, gradient);
  if (wrt == "key") {
    const Array by_row = abs(gain) * level_noise + shares.row_noise * abs(d_scores);
    return {gradient, own + independent_noise(flip(noise + by_row), right)};
  }
  return {gradient, own + independent_noise(noise, right) + level_noise * abs(matmul(gain, right)) +
                        shares.row_noise * abs(gradient)};
}

// [batch * heads, rows, size]
Array by_head(const Array& x, const spec::Heads& heads, Count count, Count rows) {
  const Count size = x.size() / (heads.batch * count * rows);
  const Array apart = heads.packed ? permute(x.reshaped({heads.batch, rows, count, size}), {0, 2, 1, 3}) : x;
  return apart.reshaped({heads.batch * count, rows, size});
}

// From [batch * query heads, rows, size], adding up the heads that share a key.
Array joined(const Array& parts, const spec::Heads& heads, Count count) {
  const Count rows = parts.shape()[1], size = parts.shape()[2], groups = heads.batch * count;
  const Array total = sum(parts.reshaped({groups, heads.query_heads / count, rows * size}), {groups, 1, rows * size});
  return heads.packed ? permute(total.reshaped({heads.batch, count, rows, size}), {0, 2, 1, 3}) : total;
}

// What is added to each head's scores.
std::vector<Array> masks_of(const Inputs& in, const spec::Heads& heads) {
  if (!in.opcase.has("attn_mask")) return std::vector<Array>(heads.batch * heads.query_heads);
  const Shape shape = spec::with_rank(in.opcase.input("attn_mask").shape, heads.scores.size());
  const Shape leading(shape.begin(), shape.end() - 2), all(heads.scores.begin(), heads.scores.end() - 2);
  Array given = in["attn_mask"].reshaped({spec::product(leading), shape.end()[-2], shape.back()});
  if (in.opcase.input("attn_mask").dtype == Dtype::u8) given = where(1 - (given > 0), -HUGE_VAL);
  std::vector<Array> masks;
  walk(loop_over<1>(all, {broadcast_strides(leading, all.size())}),
       [&](const std::array<Count, 1>& at) { masks.push_back(given[at[0]]); });
  return masks;
}

Result evaluate_attention(const Inputs& in) {
  const spec::OpCase& opcase = in.opcase;
  const spec::Heads heads = spec::heads_of(opcase);
  const Array queries = by_head(in["src"], heads, heads.query_heads, heads.queries);
  const Array keys = by_head(in["key"], heads, heads.key_heads, heads.keys);
  const Array values = by_head(in["value"], heads, heads.key_heads, heads.keys);
  const Array dy = opcase.backward() ? by_head(in["diff_dst"], heads, heads.query_heads, heads.queries) : 0;
  const std::vector<Array> masks = masks_of(in, heads);
  const Array future =
      opcase.whole("is_causal")
          ? where(counting(in.math, {1, heads.keys}) > counting(in.math, {heads.queries, 1}), -HUGE_VAL)
          : 0;

  const bool by_key = opcase.backward() && opcase.text("wrt") != "src";
  const Count count = by_key ? heads.key_heads : heads.query_heads, rows = by_key ? heads.keys : heads.queries;
  const Shape parts{std::ssize(masks), rows, spec::product(opcase.output.shape) / (heads.batch * count * rows)};
  const Result all{Array(in.math, parts), Array(in.math, parts)};
  for (Count i = 0; i < parts[0]; ++i) {
    const Count shared = i / (heads.query_heads / heads.key_heads);
    const Head head{queries[i], keys[shared], values[shared], masks[i] + future};
    const Shares shares = shares_of(in, head);
    const Result one = opcase.backward() ? head_gradient(in, head, shares, dy[i]) : weighted_values(in, head, shares);
    put(all.value, i, one.value);
    // A backward pass may add up its blocks, and the heads that share a key, in the inputs' type.
    if (in.reference) put(all.envelope, i, one.envelope + (opcase.backward() ? storage_noise(in, one.value) : 0));
  }
  return {joined(all.value, heads, count), in.reference ? joined(all.envelope, heads, count) : 0};
}

}  // namespace

const Op kAttention{evaluate_attention, no_primitive};

}  // namespace opflake::ops
