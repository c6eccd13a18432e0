// Ranks as threads of one process, so that split steps can be tested without a launcher.
#pragma once

#include <algorithm>
#include <barrier>
#include <functional>
#include <future>
#include <vector>

#include "runtime/ranks.h"

namespace fg::testing {

class ThreadRanks final : public runtime::Ranks {
 public:
  static std::vector<std::shared_ptr<Ranks>> make(int count) {
    const auto meeting = std::make_shared<Meeting>(count);
    std::vector<std::shared_ptr<Ranks>> all;
    all.reserve(count);
    all.reserve(count);
    for (int rank = 0; rank < count; ++rank) all.emplace_back(new ThreadRanks(rank, meeting));
    return all;
  }

  void combine(Combine how, Element element, std::span<std::byte> bytes) override {
    meet(bytes, [&] {
      for (int other = 1; is_first() && other < count(); ++other) {
        const std::span<std::byte> term = meeting_->bytes[other];
        if (element == Element::f32) fold<float, float>(how, bytes, term);
        if (element == Element::i32) fold<int32_t, uint32_t>(how, bytes, term);
        if (element == Element::u32) fold<uint32_t, uint32_t>(how, bytes, term);
        if (element == Element::i64) fold<int64_t, uint64_t>(how, bytes, term);
      }
    });
    copy(bytes, 0, everyone);
  }

  void copy(std::span<std::byte> bytes, int from, int to) override {
    meet(bytes, [&] {
      if (rank() != from && (to == everyone || to == rank())) {
        std::ranges::copy(meeting_->bytes[from], bytes.begin());
      }
    });
  }

 private:
  struct Meeting {
    explicit Meeting(int count) : barrier(count), bytes(count) {}
    std::barrier<> barrier;
    std::vector<std::span<std::byte>> bytes;
  };

  ThreadRanks(int rank, const std::shared_ptr<Meeting>& meeting)
      : Ranks(rank, static_cast<int>(meeting->bytes.size())), meeting_(meeting) {}

  void meet(std::span<std::byte> bytes, const std::function<void()>& action) {
    meeting_->bytes[rank()] = bytes;
    meeting_->barrier.arrive_and_wait();
    if (bytes.size() != meeting_->bytes[0].size()) std::terminate();  // the others would hang
    action();
    meeting_->barrier.arrive_and_wait();
  }

  /// Sums are taken as `Wrapping`, so that integers may overflow.
  template <class T, class Wrapping>
  static void fold(Combine how, std::span<std::byte> total, std::span<std::byte> term) {
    T* a = reinterpret_cast<T*>(total.data());
    const T* b = reinterpret_cast<T*>(term.data());
    for (size_t i = 0; i < total.size() / sizeof(T); ++i) {
      a[i] = how == Combine::sum ? static_cast<T>(static_cast<Wrapping>(a[i]) + b[i])
                                 : std::max(a[i], b[i]);
    }
  }

  std::shared_ptr<Meeting> meeting_;
};

/// Calls `work` for each rank at once, and passes on the first rank's exception.
inline void on_each_rank(int count, const std::function<void(int)>& work) {
  std::vector<std::future<void>> ranks;
  ranks.reserve(count);
  for (int rank = 0; rank < count; ++rank) {
    ranks.push_back(std::async(std::launch::async, work, rank));
  }
  for (std::future<void>& rank : ranks) rank.get();
}

}  // namespace fg::testing
