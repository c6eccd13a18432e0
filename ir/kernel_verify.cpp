#include "ir/kernel_verify.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/verify.h"

namespace fg::ir {
namespace {

class KernelVerifier {
 public:
  explicit KernelVerifier(const Module& module) : module_(module) {}

  void run() {
    require(module_.threads >= 1, "a step needs a thread");
    for (const Buffer& buffer : module_.buffers) {
      verify(buffer.type.shape, max_axes);  // its dimensions are the factors of a tensor's
      require(buffer.strides.empty() || buffer.strides.size() == buffer.type.shape.size(),
              "a buffer needs one stride for each dimension");
      require(std::ranges::all_of(buffer.strides,
                                  [](int64_t s) { return s >= 1 && s <= max_elements; }),
              "a stride is out of range");
    }
    for (size_t kernel = 0; kernel < module_.kernels.size(); ++kernel) {
      try {
        for (const bool last_tiles : {false, true}) {
          last_tiles_ = last_tiles;
          check_block(module_.kernels[kernel].body);
        }
      } catch (const Error& error) {
        fail("kernel {}: {}", kernel, error.what());
      }
    }
  }

 private:
  struct Tile {
    int64_t start, length;
  };

  static void require(bool holds, std::string_view rule) {
    if (!holds) fail("{}", rule);
  }

  const Buffer& buffer(BufferId id) const {
    require(id >= 0 && id < module_.buffers.size(), "a buffer does not exist");
    return module_.buffers[id];
  }

  int64_t length(Extent extent) const {
    require(extent.size >= 1 && extent.loop < std::ssize(tiles_),
            "an extent is empty or out of scope");
    if (extent.loop == none) return extent.size;
    require(tiles_[extent.loop].length <= extent.size, "an extent is shorter than its loop's tile");
    return tiles_[extent.loop].length;
  }

  void check_block(const Block& block) {
    for (const Statement& statement : block) {
      if (const auto* nest = std::get_if<Nest>(&statement)) check_nest(*nest);
      if (const auto* loop = std::get_if<Loop>(&statement)) check_loop(*loop);
      if (const auto* collective = std::get_if<Collective>(&statement)) check(*collective, block);
      if (const auto* find = std::get_if<FindSpans>(&statement)) {
        const int64_t blocks = FindSpans::blocks_in(find->size);
        require(buffer(find->flags).type == Type{DType::boolean, {blocks}} &&
                    buffer(find->spans).type == Type{DType::i64, {blocks + 2}},
                "spans need a flag for each block, and two more entries than that");
      }
    }
  }

  void check(const Collective& collective, const Block& block) const {
    const Buffer& data = buffer(collective.buffer);
    require(block.size() == 1 && tiles_.empty() && is_collective(collective.op),
            "a collective is an all_sum or an all_max, alone in its kernel");
    require(data.strides == row_major_strides(data.type.shape) &&
                data.type.dtype != DType::boolean && data.space != Buffer::Space::scratch,
            "a collective needs a dense, shared buffer of numbers");
  }

  void check_loop(const Loop& loop) {
    const int outer_sharers = sharers_;
    if (loop.is_shared()) {
      require(sharers_ == 0, "a shared loop is inside another");
      require(loop.threads >= 1 && loop.threads <= module_.threads,
              "a loop has more threads than its step");
      sharers_ = loop.threads;
    }
    for (const LoopAxis& axis : loop.axes) {
      require(axis.tile >= 1, "a tile is empty");
      require(axis.flags == none || buffer(axis.flags).type == Type{DType::boolean, {axis.trips()}},
              "a loop's flags are a bool for each tile");
      const int64_t size = length(axis.extent),
                    start = last_tiles_ ? (size - 1) / axis.tile * axis.tile : 0;
      tiles_.push_back({start, std::min(axis.tile, size - start)});
    }
    check_block(loop.body);
    tiles_.resize(tiles_.size() - loop.axes.size());
    sharers_ = outer_sharers;
  }

  void check_nest(const Nest& nest) const {
    double points = 1;
    for (const Axis& axis : nest.axes) {
      length(axis.extent);
      points *= static_cast<double>(axis.extent.size);
      require(axis.spans == none || buffer(axis.spans).type.dtype == DType::i64, "spans are i64");
    }
    require(points < 0x1p62, "a nest has too many points");
    require(nest.lanes == none || nest.axes[nest.lanes].kind != Axis::Kind::ordered,
            "an ordered axis is in the lanes");
    std::vector<bool> after_reduction(nest.size());
    for (ValueId value = 0; value < nest.size(); ++value) {
      const Instruction& instruction = nest[value];
      for (const ValueId use : instruction.uses()) {
        require(use >= 0 && use < value && !nest[use].writes(),
                "a value is used before it is defined");
        if (after_reduction[use]) after_reduction[value] = true;
      }
      require(!instruction.is_reduce() || !after_reduction[value], "a reduction takes in another");
      if (instruction.is_reduce()) after_reduction[value] = true;
      check_type(nest, instruction);
      check_index(nest, instruction);
    }
    const std::vector<AxisSet> variation = nest.variation();
    const ValueId product = nest.contraction();
    for (ValueId value = 0; value < nest.size(); ++value) {
      const bool is_inner = variation[value] & nest.reduced_axes();
      require(!is_inner || !after_reduction[value], "a reduction is used before it is complete");
      if (product == none || value == product) continue;
      const bool is_inner_work = nest[value].is_reduce() || (is_inner && nest[value].writes());
      require(nest.is_factor(value) ? nest[value].is_load() : !is_inner_work,
              "a contraction's inner loop does more than load its factors");
    }
  }

  void check_type(const Nest& nest, const Instruction& instruction) const {
    if (instruction.buffer != none) {
      require(buffer(instruction.buffer).type.dtype == instruction.dtype,
              "an access has another type than its buffer");
    }
    std::vector<Type> types;
    types.reserve(instruction.operands.size() + 1);
    for (const ValueId operand : instruction.operands) types.push_back({nest[operand].dtype});
    Node node{instruction.op, {instruction.dtype}};
    switch (instruction.kind) {
      case Instruction::Kind::position:
        return require(instruction.dtype == DType::i32 || instruction.dtype == DType::i64,
                       "a position is i32 or i64");
      case Instruction::Kind::store:
        return require(types[0] == node.type, "a store has another type than its buffer");
      case Instruction::Kind::accumulate:
        if (is_collective(node.op)) {
          return require(nest.size() == 2 && nest[0].buffer == instruction.buffer && tiles_.empty(),
                         "a collective's nest only accumulates a buffer onto itself");
        }
        require(node.op == Op::add || node.op == Op::max, "only add and max accumulate");
        types.push_back(node.type);
        break;
      case Instruction::Kind::reduce:
        require(is_reduction(node.op) || node.op == Op::contract, "an op has no place in a nest");
        require(types.size() == info(node.op).arity,
                "a reduction has the wrong number of operands");
        node.op = node.op == Op::contract ? Op::mul : Op::neg;  // these are typed alike
        break;
      case Instruction::Kind::compute:
        if (instruction.is_check()) node.integers = {instruction.number.integer};
        break;
      default: return;
    }
    std::vector<const Type*> operands;
    operands.reserve(types.size());
    for (const Type& type : types) operands.push_back(&type);
    require(infer_type(node, operands).dtype == instruction.dtype, "a value has the wrong type");
  }

  /// The largest value, with ids taken as 0.
  double reach(const Nest& nest, const Affine& position) const {
    auto largest = static_cast<double>(position.constant);
    for (const auto& [variable, coefficient] : position.terms) {
      int64_t value = 0;
      if (variable.kind == Variable::Kind::thread) value = std::max(0, sharers_ - 1);
      if (variable.kind == Variable::Kind::axis)
        value = length(nest.axes.at(variable.id).extent) - 1;
      if (variable.kind == Variable::Kind::loop) value = tiles_.at(variable.id).start;
      if (variable.kind == Variable::Kind::value)
        require(nest[variable.id].dtype == DType::i32, "an id is i32");
      largest += static_cast<double>(coefficient) * static_cast<double>(value);
    }
    return largest;
  }

  void check_index(const Nest& nest, const Instruction& instruction) const {
    if (instruction.kind == Instruction::Kind::position) {
      require(instruction.index.size() == 1, "a position is one sum");
      reach(nest, instruction.index[0]);
    }
    if (instruction.buffer == none) return;
    const Shape& shape = buffer(instruction.buffer).type.shape;
    require(instruction.index.size() == shape.size(),
            "an index needs one position for each dimension");
    require(!instruction.writes() || buffer(instruction.buffer).space != Buffer::Space::input,
            "an input is written");
    // In a row-major buffer, a position may carry over into the dimensions before it.
    const bool may_carry = buffer(instruction.buffer).strides == row_major_strides(shape);
    double offset = 0;
    for (size_t dim = 0; dim < shape.size(); ++dim) {
      const double largest = reach(nest, instruction.index[dim]);
      require(may_carry || largest < shape[dim], "an index leaves its buffer");
      offset = offset * shape[dim] + largest;
    }
    require(offset < element_count(shape), "an index leaves its buffer");
  }

  const Module& module_;
  bool last_tiles_ = false;
  int sharers_ = 0;  // the threads of the enclosing shared loop, if there is one
  std::vector<Tile> tiles_;
};

}  // namespace

void verify(const Module& module) { KernelVerifier(module).run(); }

}  // namespace fg::ir
