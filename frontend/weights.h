#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/array.h"

namespace fg {

class Shares;

/// Fills a new, zeroed tensor. The key depends on the seed and the tensor's name, and nothing else.
using Init = std::function<void(const Array& array, uint64_t key)>;

namespace init {

Init zeros();
Init ones();
Init constant(double value);
Init normal(double deviation = 1, double mean = 0);
Init uniform(double low, double high);
/// Normal, with deviation gain / sqrt(n) for n inputs. They lie along axis 0 for `matmul(x, w)`,
/// and along axis 1 for `linear(x, w)`.
Init kaiming(double gain = 1, int input_axis = 0);

}  // namespace init

/// What a stored tensor is for, which decides whether it is trained and where it is saved.
enum class Role : uint8_t {
  parameter,  // trained, unless frozen
  buffer,     // part of the model but not trained, such as running statistics
  optimizer,  // needed only to resume training: moments, the step count, settings
  data,       // never saved: data sets, constant tables, caches
};

/// Stands in for the call `init(array, key)`, for example to read the elements from a file.
using Initializer = std::function<void(const std::string& name, Role role, const Array& array,
                                       const Init& init, uint64_t key)>;

/// Named tensors that outlive graphs and programs, so that training, evaluation and decoding share
/// them. A tensor never moves or changes its type. Copies of a `Weights` are the same store.
class Weights {
 public:
  /// The seed decides initial values and random numbers.
  explicit Weights(int64_t seed = 0);

  /// The tensor of that name: the one that exists, whose type must agree, or else a new one.
  Array declare(const std::string& name, const Type& type, Role role,
                const Init& init = init::zeros());

  /// Adds a new tensor that shares the elements of `array`.
  void adopt(const std::string& name, const Array& array, Role role);
  /// From now on `declare` leaves the filling of each new tensor to `initializer`.
  void initialize_with(Initializer initializer);

  bool contains(std::string_view name) const;
  /// The live elements: programs see what is written to them.
  Array operator[](std::string_view name) const;
  /// Overwrites a tensor that exists.
  void set(std::string_view name, const Data& data);

  Role role(std::string_view name) const;
  /// Names in the order of their declaration.
  std::vector<std::string> names() const;
  std::vector<std::string> names(Role role) const;
  /// The number of elements in all parameters.
  int64_t parameter_count() const;

  /// Later calls of `minimize` leave a frozen parameter alone.
  void freeze(std::string_view name, bool frozen = true);
  bool is_frozen(std::string_view name) const;

  /// After a step that is split by parameters, each rank holds only its own rows of some tensors.
  /// This makes them whole again, on every rank or on the first alone. All ranks must call it.
  void collect();
  void collect_on_first() const;
  /// Programs keep track of those tensors here.
  Shares& shares() const;

 private:
  struct Store;
  std::shared_ptr<Store> store_;
};

/// The names of the scalars that steer a program at run time. Setting one compiles nothing.
namespace setting {

inline constexpr const char* seed = "run.seed";                  // i64
inline constexpr const char* step = "run.step";                  // i64: training steps taken
inline constexpr const char* steps = "run.steps";                // i64: the schedule's length
inline constexpr const char* warmup = "run.warmup";              // i64
inline constexpr const char* lr = "run.lr";                      // f32
inline constexpr const char* weight_decay = "run.weight_decay";  // f32
inline constexpr const char* clip = "run.clip";                  // f32
inline constexpr const char* decay_rate = "run.decay_rate";      // f32: of the inverse schedule

}  // namespace setting
}  // namespace fg
