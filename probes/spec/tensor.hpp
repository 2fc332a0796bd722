#pragma once

#include "probes/spec/case.hpp"
#include "storage/json/codec.hpp"

namespace opflake::spec {

/// A JSON number, or a string that holds one, such as "nan".
double read_number(const json::value& json);
/// Throws InputError for a fraction.
std::int64_t as_whole(double number);

/// Throws InputError for a key that is not among the space-separated `allowed`.
const json::object& object_with(const json::value& json, std::string_view allowed);

/// Takes NumPy's and PyTorch's names too.
Dtype read_dtype(std::string_view name);
Shape read_shape(const json::value& json);
std::string read_layout(const json::object& tensor, std::size_t rank);

/// `dtype` applies where the tensor names none. Elements are rounded to the tensor's type.
Tensor read_tensor(const json::value& json, Dtype dtype);
json::object tensor_json(const Tensor& tensor);

/// From the base64 of a .npy file. A bf16 tensor may come as its 16-bit patterns, since NumPy has no such type.
Tensor read_npy(std::string_view base64, bool as_bf16);
/// What read_npy reads back.
std::string npy_text(const Tensor& tensor);

}  // namespace opflake::spec
