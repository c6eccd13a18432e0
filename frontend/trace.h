#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "frontend/graph.h"
#include "ir/builder.h"

namespace fg {

/// What a `Graph` and its tensors share: the nodes so far, and the user's line that is adding more.
class Trace : public ir::Builder, public std::enable_shared_from_this<Trace> {
 public:
  explicit Trace(Weights store) : weights(std::move(store)) {}

  /// Remembers `where` for errors, unless it is inside the DSL itself.
  Trace& at(Where where);

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    fail_at(where_, fmt::format(format, std::forward<Args>(args)...));
  }
  [[noreturn]] static void fail_at(Where where, std::string_view message);

  /// Gives the user's line to any error in `action`.
  auto located(const auto& action) const {
    try {
      return action();
    } catch (const Error& error) {
      fail_at(where_, error.what());
    }
  }

  ir::NodeId add(ir::Node node) override;

  Tensor tensor(ir::NodeId id) { return {shared_from_this(), id}; }
  /// Throws if `x` belongs to another graph.
  ir::NodeId id_of(const Tensor& x) const;
  /// A possibly negative axis of `shape` as a position. `extra` counts axes about to be added.
  int axis_of(const Shape& shape, int axis, int extra = 0) const;
  /// The input or state of that name, added if it is new.
  Tensor leaf(ir::Op op, const std::string& name, const Type& type);

  Weights weights;
  std::map<ir::NodeId, ir::NodeId> next_values;

  /// Holds no `Tensor`, which would keep the trace alive for ever.
  struct WatchedNode {
    std::string name;
    Watch kind;
    ir::NodeId id;
  };
  std::vector<WatchedNode> watched;

  struct Randomness {
    std::optional<ir::NodeId> clock;
    std::optional<ir::NodeId> key;  // the hash of seed and clock
    int64_t streams = 0;
  } randomness;

 private:
  std::map<std::pair<ir::Op, std::string>, ir::NodeId> leaves_;
  Where where_;
};

/// "f32[2, 3]", for messages.
std::string describe(const Tensor& x);

}  // namespace fg
