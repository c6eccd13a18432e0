#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fg::ir {

/// A bool takes one byte in memory, 0 or 1.
enum class DType : uint8_t { boolean, i32, u32, i64, f32 };

std::string_view name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);
int64_t size_of(DType dtype);

/// Row-major, and every size is at least one. A scalar has no dimensions.
using Shape = std::vector<int64_t>;

int64_t element_count(const Shape& shape);
Shape row_major_strides(const Shape& shape);

struct Type {
  DType dtype = DType::f32;
  Shape shape;

  int64_t elements() const { return element_count(shape); }
  int64_t bytes() const { return elements() * size_of(dtype); }
  bool operator==(const Type&) const = default;
};

/// "[32, 10]" and "f32[32, 10]".
std::string to_string(const Shape& shape);
std::string to_string(const Type& type);

}  // namespace fg::ir
