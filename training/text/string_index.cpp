#include "training/text/string_index.h"

#include <xxhash.h>

namespace fg::training {

size_t StringIndex::probe(std::string_view key) const {
  const size_t mask = slots_.size() - direct_slots - 1;
  for (size_t hash = XXH3_64bits(key.data(), key.size());; ++hash) {
    const size_t slot = direct_slots + (hash & mask);
    if (slots_[slot] == 0 || (*this)[slots_[slot] - 1] == key) return slot;
  }
}

int32_t StringIndex::add(std::string_view key) {
  const size_t hashed_slots = slots_.size() - direct_slots;
  if (size() >= hashed_slots / 2) {
    slots_.assign(direct_slots + 2 * hashed_slots, 0);
    for (int32_t number = 0; number < size(); ++number) {
      slots_[slot_of((*this)[number])] = number + 1;
    }
  }
  bytes_ += key;
  starts_.push_back(bytes_.size());
  slots_[slot_of(key)] = size();
  return size() - 1;
}

}  // namespace fg::training
