#include "training/buckets.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

namespace fg::training {
namespace {

/// A smaller bucket would not repay its compilation, or would repeat examples within a batch.
constexpr size_t most_buckets = 16, least_bucket_size = 256;
/// A bucket takes in longer examples, whatever its size, until its shortest are padded this much.
constexpr double tolerated_padding = 1.15;
/// Padding up to this length never costs as much as one more program.
constexpr int64_t short_length = 32;

}  // namespace

std::vector<int32_t> shortest_first(std::span<const int64_t> lengths) {
  std::vector<int32_t> order(lengths.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int32_t index) { return std::pair(lengths[index], index); });
  return order;
}

std::vector<std::vector<int32_t>> length_buckets(std::span<const int64_t> lengths) {
  const size_t enough = std::max(least_bucket_size, lengths.size() / most_buckets);
  const auto is_closed = [&](const std::vector<int32_t>& bucket, int64_t length) {
    if (bucket.empty()) return false;
    if (length > std::max(short_length, 2 * lengths[bucket.back()])) return true;
    return bucket.size() >= enough && length > lengths[bucket.back()] &&
           length > tolerated_padding * lengths[bucket.front()];
  };
  std::vector<std::vector<int32_t>> buckets(1);
  for (const int32_t index : shortest_first(lengths)) {
    if (is_closed(buckets.back(), lengths[index])) buckets.emplace_back();
    buckets.back().push_back(index);
  }
  return buckets;
}

std::vector<std::vector<int32_t>> length_octaves(std::span<const int64_t> lengths) {
  std::map<uint64_t, std::vector<int32_t>> by_ceiling;
  for (int32_t index = 0; index < std::ssize(lengths); ++index) {
    by_ceiling[std::bit_ceil<uint64_t>(std::max(lengths[index], short_length))].push_back(index);
  }
  std::vector<std::vector<int32_t>> octaves;
  octaves.reserve(by_ceiling.size());
  for (auto& [ceiling, members] : by_ceiling) octaves.push_back(std::move(members));
  return octaves;
}

size_t bucket_of_step(std::span<const int64_t> sizes, uint64_t seed, uint64_t step) {
  // The fractional parts of the golden ratio's multiples leave no gaps and form no clumps.
  const uint64_t fraction = (seed + step) * 0x9e3779b97f4a7c15 >> 32;
  int64_t place = fraction * std::reduce(sizes.begin(), sizes.end()) >> 32;
  size_t bucket = 0;
  for (; place >= sizes[bucket]; ++bucket) place -= sizes[bucket];
  return bucket;
}

}  // namespace fg::training
