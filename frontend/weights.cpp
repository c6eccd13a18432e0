#include "frontend/weights.h"

#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <random>

#include "frontend/shares.h"

#include "ir/value.h"

namespace fg {
namespace {

/// The standard fixes the output of its engines and of seed_seq, though not of its distributions.
uint64_t key_of(int64_t seed, std::string_view name) {
  std::vector<uint32_t> words{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)};
  for (const char c : name) words.push_back(static_cast<unsigned char>(c));
  std::array<uint32_t, 2> key{};
  std::seed_seq(words.begin(), words.end()).generate(key.begin(), key.end());
  return uint64_t{key[0]} << 32 | key[1];
}

/// In (0, 1), from the low 23 bits.
float unit_interval(uint64_t bits) {
  return (static_cast<float>(bits & 0x7fffff) + 0.5F) * 0x1p-23F;
}

}  // namespace

namespace init {

Init zeros() {
  return [](const Array&, uint64_t) {};
}

Init ones() { return constant(1); }

Init constant(double value) {
  return [=](const Array& array, uint64_t) {
    const ir::Value element{ir::scalar_of(array.dtype(), value)};
    const int64_t size = ir::size_of(array.dtype());
    for (size_t offset = 0; offset < array.bytes().size(); offset += size) {
      ir::store(element, array.dtype(), &array.bytes()[offset]);
    }
  };
}

Init normal(double deviation, double mean) {
  return [=](const Array& array, uint64_t key) {
    std::mt19937_64 engine(key);
    const std::span<float> elements = array.span();
    for (size_t i = 0; i < elements.size(); i += 2) {
      const uint64_t bits = engine();
      const double radius = deviation * std::sqrt(-2 * std::log(unit_interval(bits)));
      const float angle = 2 * std::numbers::pi_v<float> * unit_interval(bits >> 32);
      elements[i] = static_cast<float>(mean + radius * std::cos(angle));
      if (i + 1 == elements.size()) break;
      elements[i + 1] = static_cast<float>(mean + radius * std::sin(angle));
    }
  };
}

Init uniform(double low, double high) {
  return [=](const Array& array, uint64_t key) {
    std::mt19937_64 engine(key);
    for (float& x : array.span()) {
      x = static_cast<float>(low + (high - low) * unit_interval(engine()));
    }
  };
}

Init kaiming(double gain, int input_axis) {
  return [=](const Array& array, uint64_t key) {
    if (input_axis < 0 || input_axis >= std::ssize(array.shape())) {
      fail("kaiming: {} has no axis {}", ir::to_string(array.shape()), input_axis);
    }
    normal(gain / std::sqrt(array.shape()[input_axis]))(array, key);
  };
}

}  // namespace init

struct Weights::Store {
  struct Entry {
    Array array;
    Role role = Role::parameter;
    bool frozen = false;
  };

  Entry& at(std::string_view name) {
    const auto found = entries.find(name);
    if (found == entries.end()) fail("the weights have no tensor \"{}\"", name);
    return found->second;
  }

  std::map<std::string, Entry, std::less<>> entries;
  std::vector<std::string> order;
  Shares shares;
  Initializer initializer;
};

Weights::Weights(int64_t seed) : store_(std::make_shared<Store>()) {
  const Array array({i64, {}});
  array.span<int64_t>()[0] = seed;
  adopt(setting::seed, array, Role::optimizer);
}

void Weights::adopt(const std::string& name, const Array& array, Role role) {
  if (name.empty()) fail("a tensor needs a name");
  if (!store_->entries.emplace(name, Store::Entry{array, role}).second) {
    fail("the weights already have a tensor \"{}\"", name);
  }
  store_->order.push_back(name);
}

void Weights::initialize_with(Initializer initializer) {
  store_->initializer = std::move(initializer);
}

Array Weights::declare(const std::string& name, const Type& type, Role role, const Init& init) {
  if (!contains(name)) {
    const Array array(type);
    const uint64_t key = key_of((*this)[setting::seed].item<int64_t>(), name);
    const Init fill = init ? init : init::zeros();
    store_->initializer ? store_->initializer(name, role, array, fill, key) : fill(array, key);
    adopt(name, array, role);
  }
  Store::Entry& entry = store_->at(name);
  if (entry.array.type() != type) {
    fail("\"{}\" is {} in the weights, not {}", name, ir::to_string(entry.array.type()),
         ir::to_string(type));
  }
  entry.role = role;
  return entry.array;
}

bool Weights::contains(std::string_view name) const { return store_->entries.contains(name); }

Array Weights::operator[](std::string_view name) const { return store_->at(name).array; }

void Weights::set(std::string_view name, const Data& data) {
  data.copy_to(store_->at(name).array, name);
}

Role Weights::role(std::string_view name) const { return store_->at(name).role; }

std::vector<std::string> Weights::names() const { return store_->order; }

std::vector<std::string> Weights::names(Role wanted) const {
  std::vector<std::string> result = names();
  std::erase_if(result, [&](const std::string& name) { return role(name) != wanted; });
  return result;
}

int64_t Weights::parameter_count() const {
  int64_t count = 0;
  for (const std::string& name : names(Role::parameter)) count += (*this)[name].type().elements();
  return count;
}

void Weights::freeze(std::string_view name, bool frozen) { store_->at(name).frozen = frozen; }

void Weights::collect() {
  for (const std::string& name : store_->order) shares().collect(name);
}

void Weights::collect_on_first() const { shares().collect_on_first(); }

Shares& Weights::shares() const { return store_->shares; }

bool Weights::is_frozen(std::string_view name) const { return store_->at(name).frozen; }

}  // namespace fg
