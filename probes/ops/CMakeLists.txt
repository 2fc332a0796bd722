add_subdirectory(math)

pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

opflake_library(ops SOURCES
  array.cpp
  axes.cpp
  binary.cpp
  call.cpp
  convolution.cpp
  lrn.cpp
  math/wide.cpp
  matmul.cpp
  noise.cpp
  norm.cpp
  op.cpp
  pool.cpp
  quantize.cpp
  reduce.cpp
  scatter_add.cpp
  softmax.cpp
  transpose.cpp
  unary.cpp
  window.cpp
USES
  opflake_spec
  PkgConfig::XXHASH
)
target_compile_options(opflake_ops PRIVATE -Wno-unknown-pragmas)
# Its many small files share most of their headers, and none has a loop worth optimising hard.
set_target_properties(opflake_ops PROPERTIES UNITY_BUILD ON)
