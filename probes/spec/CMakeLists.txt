opflake_library(spec SOURCES
  arguments.cpp
  case.cpp
  geometry.cpp
  infer.cpp
  messages.cpp
  npy.cpp
  onednn/benchdnn.cpp
  onednn/descriptor.cpp
  onednn/products.cpp
  onednn/to_case.cpp
  onednn/verbose.cpp
  onednn_line.cpp
  op_table.cpp
  parse.cpp
  shape.cpp
  surrogate.cpp
  tensor.cpp
  variants.cpp
  words.cpp
USES
  opflake_json
)
set_target_properties(opflake_spec PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
