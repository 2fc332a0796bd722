add_subdirectory(math)

pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

opflake_library(ops SOURCES
  array.cpp
  attention.cpp
  axes.cpp
  binary.cpp
  call.cpp
  convolution.cpp
  cumsum.cpp
  distance.cpp
  embedding_bag.cpp
  fused_call.cpp
  fusion.cpp
  lrn.cpp
  math/wide.cpp
  matmul.cpp
  noise.cpp
  norm.cpp
  op.cpp
  pool.cpp
  quantize.cpp
  reduce.cpp
  resize.cpp
  scatter_add.cpp
  softmax.cpp
  taps.cpp
  transpose.cpp
  unary.cpp
  window.cpp
USES
  opflake_spec
  PkgConfig::XXHASH
)
target_compile_options(opflake_ops PRIVATE -Wno-unknown-pragmas)
