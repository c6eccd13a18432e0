#include "ir/types.h"

#include <fmt/format.h>

#include <array>
#include <functional>
#include <numeric>

namespace fg::ir {
namespace {

struct DTypeInfo {
  std::string_view name;
  int64_t size;
};

constexpr std::array<DTypeInfo, 5> dtype_table{
    {{"bool", 1}, {"i32", 4}, {"u32", 4}, {"i64", 8}, {"f32", 4}}};

}  // namespace

std::string_view name_of(DType dtype) { return dtype_table[static_cast<size_t>(dtype)].name; }

int64_t size_of(DType dtype) { return dtype_table[static_cast<size_t>(dtype)].size; }

std::optional<DType> dtype_named(std::string_view name) {
  for (size_t i = 0; i < dtype_table.size(); ++i) {
    if (dtype_table[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies{});
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1},
                      std::multiplies{});
  return strides;
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

std::string to_string(const Type& type) {
  return fmt::format("{}{}", name_of(type.dtype), to_string(type.shape));
}

}  // namespace fg::ir
