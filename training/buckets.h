// Grouping examples by length, so that a batch needs little padding and a run few programs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace fg::training {

/// The indices of the examples.
std::vector<int32_t> shortest_first(std::span<const int64_t> lengths);

/// The indices of the examples in each bucket, shortest first. There are at most 16 buckets and
/// one more for the longest few, beside those of examples that are far longer than the rest.
std::vector<std::vector<int32_t>> length_buckets(std::span<const int64_t> lengths);

/// Coarser groups, each in the examples' own order, for one pass that must repay its programs.
std::vector<std::vector<int32_t>> length_octaves(std::span<const int64_t> lengths);

/// The bucket that a step draws from. Each gets steps in proportion to its size, evenly spread.
size_t bucket_of_step(std::span<const int64_t> sizes, uint64_t seed, uint64_t step);

}  // namespace fg::training
