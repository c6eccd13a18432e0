#include "frontend/array.h"

#include <algorithm>
#include <cstring>
#include <ostream>

#include "ir/value.h"
#include "ir/verify.h"

namespace fg {
namespace {

constexpr int64_t printed_edge = 3;
constexpr int64_t printed_in_full = 1000;

/// Appends the part of `array` that starts at element `offset` and spans the axes from `axis` on.
void print_part(const Array& array, size_t axis, int64_t offset, std::string& text) {
  const Shape& shape = array.shape();
  if (axis == shape.size()) {
    const std::byte* element = array.bytes().data() + offset * ir::size_of(array.dtype());
    text += ir::to_string(ir::load({array.dtype(), {}}, element)[0], array.dtype());
    return;
  }
  const int64_t size = shape[axis], stride = ir::row_major_strides(shape)[axis];
  const bool shorten = array.type().elements() > printed_in_full && size > 2 * printed_edge;
  const std::string gap = axis + 1 == shape.size() ? ", " : ",\n" + std::string(axis + 1, ' ');
  text += '[';
  for (int64_t i = 0; i < size; ++i) {
    if (i > 0) text += gap;
    if (shorten && i == printed_edge) {
      text += "..." + gap;
      i = size - printed_edge;
    }
    print_part(array, axis + 1, offset + i * stride, text);
  }
  text += ']';
}

runtime::Memory memory_for(const Type& type) {
  ir::verify(type.shape);
  try {
    return runtime::Memory(type.bytes());
  } catch (const std::bad_alloc&) {
    fail("there is no memory for {}, which takes {} MB", ir::to_string(type), type.bytes() >> 20);
  }
}

}  // namespace

Array::Array(const Type& type) : Array(type, memory_for(type)) {}

Array::Array(Type type, runtime::Memory memory)
    : type_(std::move(type)), memory_(std::move(memory)) {
  ir::verify(type_.shape);
  size_ = type_.bytes();
  if (size_ > memory_.size()) {
    fail("{} does not fit in {} bytes", ir::to_string(type_), memory_.size());
  }
}

Array Array::clone() const {
  Array copy(type_);
  std::ranges::copy(bytes(), copy.bytes().begin());
  return copy;
}

void Array::require_dtype(DType dtype) const {
  if (dtype != type_.dtype) fail("{} was read as {}", ir::to_string(type_), ir::name_of(dtype));
}

void Array::require_one_element() const {
  if (std::ssize(bytes()) != ir::size_of(dtype())) {
    fail("{} was read as one number", ir::to_string(type_));
  }
}

void Data::copy_to(const Array& array, std::string_view name) const {
  if (dtype != array.dtype() || bytes.size() != array.bytes().size()) {
    fail("\"{}\" is {}, but was given {} elements of {}", name, ir::to_string(array.type()),
         elements(), ir::name_of(dtype));
  }
  std::memmove(array.bytes().data(), bytes.data(), bytes.size());
  if (dtype != boolean) return;
  for (uint8_t& byte : array.span<uint8_t>()) byte = byte != 0;
}

std::string to_string(const Array& array) {
  if (array.bytes().empty()) return "no array";
  std::string text = ir::to_string(array.type()) + (array.shape().size() < 2 ? " " : "\n");
  print_part(array, 0, 0, text);
  return text;
}

std::ostream& operator<<(std::ostream& stream, const Array& array) {
  return stream << to_string(array);
}

}  // namespace fg
