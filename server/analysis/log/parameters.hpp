#pragma once

// Every number by which a log is judged. After changing one, run tests/ingest/planted.py, which scores the rules.

namespace opflake::analysis::log_parameters {

// How far an error misses the test's own bound, in multiples of that bound.
constexpr double kBareMiss = 2;   // the test expected errors of this size
constexpr double kNearMiss = 10;  // the bound is about right for the values
constexpr double kFarMiss = 100;  // the test expected far more digits

// The share of the elements that fail.
constexpr double kRareShare = 0.035;    // so few can be the ones near zero, or the far end of the errors' spread
constexpr double kGrazingShare = 0.01;  // of the worst elements of an ill-conditioned problem
constexpr double kWideShare = 0.1;

// The roundings of the largest value that a sound kernel can be off by.
constexpr double kElementwiseSteps = 16;
constexpr double kUnknownOpSteps = 128;
constexpr double kSumSteps = 256;
constexpr double kRareRoom = 4;      // times as many, where few elements fail, or f64 misses its bound narrowly
constexpr double kDoubleRoom = 512;  // and in f64, whose bugs are almost never that small
constexpr double kHalfSteps = 4;     // few, because a bug in f16 or bf16 is only a few steps larger than rounding
constexpr double kRareHalfSteps = 8;
constexpr double kUlpSteps = 32;          // a unit in the last place is two
constexpr double kCostSteps = 16;         // of the cost, in a finite difference
constexpr double kHalfFigureRoom = 0.5;   // rounding at 1 is as large as the whole of a small tensor
constexpr double kMeanSquareRoom = 0.25;  // a mean error is smaller than the greatest

// The share of the largest value from which no rounding explains an error, by the type that the op may use inside.
constexpr double kGross = 0.1;                // any; f16 may keep its sums in f16
constexpr double kGrossInBfloat = 0.25;       // and bf16 in bf16
constexpr double kPastAnyHalf = 0x1p-4;       // autocast, or a type that the log does not name
constexpr double kPastTf32 = 0x1p-8;          // f32 may use TF32 or f16
constexpr double kPastSingle = 0x1p-12;       // f64 may use f32
constexpr double kPastElementwise = 0x1p-14;  // no sum amplifies the error, and no library narrows such an op
constexpr double kPastNoisyGradient = 0.5;    // below f64, a finite difference can be mostly noise
constexpr double kLeastGap = 4;               // times what rounding explains

// The largest value, where the log does not show it.
constexpr double kWidestSpread = 64;   // times the median; beyond lie masks and sentinels
constexpr double kUnseenScale = 1;     // as test data is usually drawn
constexpr double kLikelySum = 8;       // a sum of such data; in f16, only where a few near misses suggest it
constexpr double kUnseenSum = 16;      // the most that such a sum is taken to reach
constexpr double kResidual = 0x1p-40;  // smaller values may be all that is left of a cancellation
constexpr double kUnseenCount = 256;   // elements, where the log does not count them

// No f32 computation is held to a relative bound this far below its precision.
constexpr double kDoubleBound = 5e-9;
// An advised bound leaves this much room, so that the next run does not fail again.
constexpr double kAdvisedRoom = 4;

}  // namespace opflake::analysis::log_parameters
