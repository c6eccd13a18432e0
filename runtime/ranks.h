#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace fg::runtime {

/// The processes that take a step together. All of them must make the same calls in the same order.
class Ranks {
 public:
  enum class Combine : uint8_t { sum, maximum };
  enum class Element : uint8_t { i32, u32, i64, f32 };
  static constexpr int everyone = -1;

  Ranks(int rank, int count) : rank_(rank), count_(count) {}
  virtual ~Ranks() = default;

  int rank() const { return rank_; }
  int count() const { return count_; }
  bool is_first() const { return rank_ == 0; }

  /// Replaces each element by its sum or maximum over the ranks, the same to the bit on all.
  virtual void combine(Combine how, Element element, std::span<std::byte> bytes) = 0;
  /// Overwrites the bytes of the rank `to`, or of everyone, with those of the rank `from`.
  virtual void copy(std::span<std::byte> bytes, int from, int to) = 0;
  /// For a rank that has failed and will make no more calls: whether it is the one to say why.
  /// Other ranks may be anywhere, so this alone waits for none of them for long.
  virtual bool speaks_for_failure() { return is_first(); }

  int64_t maximum(int64_t value);
  bool any(bool holds) { return maximum(holds ? 1 : 0) != 0; }
  /// The text that the first rank passes.
  std::string of_first(std::string text);

 private:
  int rank_, count_;
};

/// The ranks that mpirun started, or else this process alone. Open MPI is loaded by the first call,
/// and only under its launcher. Throws std::runtime_error if that fails.
const std::shared_ptr<Ranks>& world();

}  // namespace fg::runtime
