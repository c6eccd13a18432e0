// Elements in the host's memory: what goes into a program and what comes out.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "ir/error.h"
#include "ir/scalar.h"
#include "ir/types.h"
#include "runtime/memory.h"

namespace fg {

using ir::DType;
using ir::Shape;
using ir::Type;

inline constexpr DType boolean = DType::boolean, i32 = DType::i32, u32 = DType::u32,
                       i64 = DType::i64, f32 = DType::f32;

/// The C++ types that hold elements. A uint8_t stands for a bool.
template <class T>
concept Element =
    std::is_same_v<T, bool> || std::is_same_v<T, uint8_t> || std::is_same_v<T, int32_t> ||
    std::is_same_v<T, uint32_t> || std::is_same_v<T, int64_t> || std::is_same_v<T, float>;

template <Element T>
inline constexpr DType dtype_of = std::is_same_v<T, float>      ? f32
                                  : std::is_same_v<T, int32_t>  ? i32
                                  : std::is_same_v<T, uint32_t> ? u32
                                  : std::is_same_v<T, int64_t>  ? i64
                                                                : boolean;

/// A dense, row-major tensor in memory. Copies share their elements; `clone` separates them.
class Array {
 public:
  Array() = default;
  /// Filled with zeros.
  explicit Array(const Type& type);
  /// The elements at the start of `memory`, without a copy.
  Array(Type type, runtime::Memory memory);

  const Type& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }
  std::span<std::byte> bytes() const { return {memory_.data(), size_}; }
  const runtime::Memory& memory() const { return memory_; }

  /// The elements, to read or write in place. Throws if T is not their type. This fetches what a
  /// GPU has changed, so ask again after each of its steps.
  template <Element T = float>
  std::span<T> span() const {
    require_dtype(dtype_of<T>);
    return {reinterpret_cast<T*>(memory_.data()), size_ / sizeof(T)};
  }

  template <Element T = float>
  std::vector<T> to_vector() const {
    return {span<T>().begin(), span<T>().end()};
  }

  /// The only element.
  template <Element T = float>
  T item() const {
    require_one_element();
    return span<T>()[0];
  }

  Array clone() const;

 private:
  void require_dtype(DType dtype) const;
  void require_one_element() const;

  Type type_;
  runtime::Memory memory_;
  size_t size_ = 0;  // in bytes
};

/// The caller's own elements, borrowed for one call: a vector, span or array, or a single number.
struct Data {
  template <std::ranges::contiguous_range Range>
    requires Element<std::ranges::range_value_t<Range>>
  Data(const Range& range)
      : dtype(dtype_of<std::ranges::range_value_t<Range>>),
        bytes(std::as_bytes(std::span(std::ranges::data(range), std::ranges::size(range)))) {}
  template <Element T>
  Data(const T& number) : Data(std::span(&number, 1)) {}
  Data(const Array& array) : dtype(array.dtype()), bytes(array.bytes()) {}

  int64_t elements() const { return std::ssize(bytes) / ir::size_of(dtype); }

  /// Overwrites `array`. Throws, naming `name`, unless the dtypes and element counts agree.
  void copy_to(const Array& array, std::string_view name) const;

  DType dtype;
  std::span<const std::byte> bytes;
};

/// The type, then nested rows as NumPy prints them. Long axes show their ends only.
std::string to_string(const Array& array);
std::ostream& operator<<(std::ostream& stream, const Array& array);

}  // namespace fg
