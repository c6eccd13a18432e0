#include "training/safetensors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "ir/error.h"
#include "runtime/platform.h"

namespace fg::training {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

/// The format's own limit.
constexpr uint64_t max_header_bytes = 100'000'000;
constexpr const char* metadata_key = "__metadata__";

template <class Stored>
void widen_floats(const char* bytes, int64_t count, float* values) {
  for (int64_t i = 0; i < count; ++i) {
    Stored value;
    std::memcpy(&value, bytes + i * sizeof value, sizeof value);
    values[i] = static_cast<float>(value);
  }
}

struct StoredBfloat16 {
  uint16_t bits;
  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

/// An element type of the format. It is one of ours, or converts to f32, or can only be skipped.
struct StoredType {
  std::string_view name;
  int64_t bytes;
  std::optional<ir::DType> dtype;
  void (*to_float)(const char* bytes, int64_t count, float* values) = nullptr;
};

constexpr auto stored_types = std::to_array<StoredType>({
    {"BOOL", 1, ir::DType::boolean},
    {"I32", 4, ir::DType::i32},
    {"U32", 4, ir::DType::u32},
    {"I64", 8, ir::DType::i64},
    {"F32", 4, ir::DType::f32},
    {"F16", 2, {}, widen_floats<_Float16>},
    {"BF16", 2, {}, widen_floats<StoredBfloat16>},
    {"F64", 8, {}, widen_floats<double>},
    {"I8", 1},
    {"U8", 1},
    {"I16", 2},
    {"U16", 2},
    {"U64", 8},
    {"F8_E4M3", 1},
    {"F8_E5M2", 1},
});

const StoredType& stored_type_named(std::string_view name) {
  const auto* found = std::ranges::find(stored_types, name, &StoredType::name);
  if (found == stored_types.end()) fail("'{}' is not an element type", name);
  return *found;
}

std::string safetensors_header(std::span<const TensorView* const> tensors,
                               const Metadata& metadata) {
  auto header = nlohmann::json::object();
  if (!metadata.empty()) header[metadata_key] = metadata;
  int64_t offset = 0;
  for (const TensorView* tensor : tensors) {
    if (tensor->name == metadata_key || header.contains(tensor->name)) {
      fail("cannot save the tensor '{}': its name is taken", tensor->name);
    }
    const ir::Type& type = tensor->type;
    header[tensor->name] = {
        {"dtype", std::ranges::find(stored_types, type.dtype, &StoredType::dtype)->name},
        {"shape", type.shape},
        {"data_offsets", {offset, offset + type.bytes()}}};
    offset += type.bytes();
  }
  std::string text = header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  text.append(-text.size() % 8, ' ');
  const uint64_t length = text.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text;
}

std::vector<int64_t> header_numbers(const nlohmann::json& list, const std::string& tensor) {
  const auto is_size = [](const nlohmann::json& number) {
    return number.is_number_unsigned() && number.get<uint64_t>() <= INT64_MAX;
  };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_size)) {
    fail("the shape and offsets of '{}' are not lists of sizes", tensor);
  }
  return list.get<std::vector<int64_t>>();
}

/// A tensor's place among the bytes that follow the header.
using ByteRange = std::pair<int64_t, int64_t>;

ByteRange checked_range(const std::string& name, const SafetensorsFile::Entry& entry,
                        const std::vector<int64_t>& offsets) {
  int64_t bytes = stored_type_named(entry.dtype).bytes;
  for (int64_t size : entry.shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) fail("'{}' is impossibly large", name);
  }
  if (offsets.size() != 2 || offsets[1] - offsets[0] != bytes) {
    fail("the offsets of '{}' do not span the {} bytes of {}{}", name, bytes, entry.dtype,
         ir::to_string(entry.shape));
  }
  return {offsets[0], offsets[1]};
}

void check_ranges_tile(std::vector<ByteRange> ranges, int64_t data_bytes) {
  std::ranges::sort(ranges);
  int64_t covered = 0;
  for (const auto& [begin, end] : ranges) {
    if (begin != covered) fail("a tensor starts at byte {} instead of {}", begin, covered);
    covered = end;
  }
  if (covered != data_bytes) fail("its tensors need {} bytes, but it has {}", covered, data_bytes);
}

}  // namespace

void write_safetensors(const std::filesystem::path& file, std::span<const TensorView> tensors,
                       const Metadata& metadata) {
  // Widest elements first, so that every tensor is aligned for a reader that maps the file.
  std::vector<const TensorView*> order;
  for (const TensorView& tensor : tensors) order.push_back(&tensor);
  std::ranges::sort(order, {}, [](const TensorView* tensor) {
    return std::pair(-ir::size_of(tensor->type.dtype), tensor);
  });
  runtime::replace_file(file, [&](const runtime::WriteBytes& write) {
    write(safetensors_header(order, metadata));
    for (const TensorView* tensor : order) {
      write(std::string_view(static_cast<const char*>(tensor->data), tensor->type.bytes()));
    }
  });
}

SafetensorsFile::SafetensorsFile(std::filesystem::path file)
    : path_(std::move(file)), stream_(path_, std::ios::binary | std::ios::ate) {
  if (!stream_) fail("cannot read {}: {}", path_.string(), std::strerror(errno));
  if (std::filesystem::is_directory(path_)) fail("cannot read {}: it is a folder", path_.string());
  const auto refuse = [&](const char* reason) {
    fail("{} is damaged or not a safetensors file: {}", path_.string(), reason);
  };
  try {
    read_header(stream_.tellg());
  } catch (const Error& error) {
    refuse(error.what());
  } catch (const nlohmann::json::exception&) {
    refuse("its header is not the JSON of a list of tensors");
  }
}

void SafetensorsFile::read_header(int64_t file_bytes) {
  uint64_t length = 0;
  if (file_bytes < int64_t{sizeof length}) fail("it has only {} bytes", file_bytes);
  stream_.seekg(0);
  read_exactly(&length, sizeof length);
  if (length > std::min(max_header_bytes, file_bytes - sizeof length)) {
    fail("its header claims {} bytes, of a file of {} and a limit of {}", length, file_bytes,
         max_header_bytes);
  }
  std::string text(length, ' ');
  read_exactly(text.data(), length);
  const int64_t data_start = sizeof length + length;

  const auto header = nlohmann::json::parse(text);
  std::vector<ByteRange> ranges;
  for (const auto& [name, fields] : header.get_ref<const nlohmann::json::object_t&>()) {
    if (name == metadata_key) {
      if (!fields.is_null()) fields.get_to(metadata_);
      continue;
    }
    Entry entry{fields.at("dtype").get<std::string>(), header_numbers(fields.at("shape"), name)};
    ranges.push_back(checked_range(name, entry, header_numbers(fields.at("data_offsets"), name)));
    entry.offset = data_start + std::min(ranges.back().first, file_bytes);
    entries_[name] = std::move(entry);
  }
  check_ranges_tile(std::move(ranges), file_bytes - data_start);
}

void SafetensorsFile::read_exactly(void* data, int64_t bytes) {
  if (!stream_.read(static_cast<char*>(data), bytes)) {
    fail("cannot read {}: it ended early", path_.string());
  }
}

const SafetensorsFile::Entry& SafetensorsFile::entry(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail("{} has no tensor '{}'", path_.string(), name);
  return found->second;
}

void SafetensorsFile::read(const std::string& name, const ir::Type& type, void* data) {
  const Entry& found = entry(name);
  const StoredType& stored = stored_type_named(found.dtype);
  const bool converts = stored.to_float != nullptr && type.dtype == ir::DType::f32;
  if (found.shape != type.shape || (stored.dtype != type.dtype && !converts)) {
    fail("the tensor '{}' in {} is {}{}, but {} is needed", name, path_.string(), found.dtype,
         ir::to_string(found.shape), ir::to_string(type));
  }
  stream_.seekg(found.offset);
  if (!converts) {
    read_exactly(data, type.bytes());
    return;
  }
  std::array<char, 1 << 16> chunk;
  for (int64_t done = 0, count = 0; done < type.elements(); done += count) {
    count = std::min(type.elements() - done, std::ssize(chunk) / stored.bytes);
    read_exactly(chunk.data(), count * stored.bytes);
    stored.to_float(chunk.data(), count, static_cast<float*>(data) + done);
  }
}

void SafetensorsFile::read_weights(const std::string& name, const ir::Shape& shape, float* data) {
  read(name, {ir::DType::f32, shape}, data);
  const std::span values(data, ir::element_count(shape));
  const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (bad != values.end()) {
    fail("the tensor '{}' in {} holds {} at element {}", name, path_.string(),
         std::isnan(*bad) ? "NaN" : "an infinity", bad - values.begin());
  }
}

}  // namespace fg::training
