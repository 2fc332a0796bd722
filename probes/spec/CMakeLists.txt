opflake_library(spec SOURCES
  arguments.cpp
  case.cpp
  cuts.cpp
  geometry.cpp
  infer.cpp
  messages.cpp
  neighbours.cpp
  npy.cpp
  onednn/benchdnn.cpp
  onednn/descriptor.cpp
  onednn/draft.cpp
  onednn/primitives.cpp
  onednn/to_case.cpp
  onednn/verbose.cpp
  onednn/windows.cpp
  onednn_line.cpp
  op_table.cpp
  parse.cpp
  shape.cpp
  surrogate.cpp
  tensor.cpp
  words.cpp
USES
  opflake_json
)
set_target_properties(opflake_spec PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
