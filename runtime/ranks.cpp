#include "runtime/ranks.h"

#include "runtime/mpi.h"

namespace fg::runtime {
namespace {

class LoneRank final : public Ranks {
 public:
  LoneRank() : Ranks(0, 1) {}
  void combine(Combine /*how*/, Element /*element*/, std::span<std::byte> /*bytes*/) override {}
  void copy(std::span<std::byte> /*bytes*/, int /*from*/, int /*to*/) override {}
};

}  // namespace

int64_t Ranks::maximum(int64_t value) {
  combine(Combine::maximum, Element::i64, std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

std::string Ranks::of_first(std::string text) {
  text.resize(maximum(is_first() ? std::ssize(text) : 0));
  copy(std::as_writable_bytes(std::span(text)), 0, everyone);
  return text;
}

const std::shared_ptr<Ranks>& world() {
  static const std::shared_ptr<Ranks> ranks = [] {
    const std::shared_ptr<Ranks> launched = join_launched_ranks();
    return launched ? launched : std::make_shared<LoneRank>();
  }();
  return ranks;
}

}  // namespace fg::runtime
