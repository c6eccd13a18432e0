#include "codegen/squares.h"

#include <algorithm>
#include <map>

#include "codegen/transpose.h"
#include "ir/strides.h"

namespace fg::codegen {

using ir::ValueId;

std::optional<Squares> Squares::plan(Frame& frame, const FlatNest& nest) {
  const int lanes = frame.target.lanes;
  if (nest.lanes == ir::none || !ir::fills_a_square(nest.axes[nest.lanes].extent.size, lanes))
    return std::nullopt;
  const auto served = [](const Squares& s) { return s.loads_.size() + s.writes_.size(); };
  std::optional<Squares> best;
  for (int axis = 0; axis < nest.rank(); ++axis) {
    const ir::Axis& candidate = nest.axes[axis];
    const bool fits_inside = candidate.is_reduced() || !nest.axes[nest.lanes].is_reduced();
    if (axis == nest.lanes || !fits_inside || candidate.kind == ir::Axis::Kind::ordered ||
        !ir::fills_a_square(candidate.extent.size, lanes)) {
      continue;
    }
    Squares squares(frame, nest, axis);
    if (served(squares) > (best ? served(*best) : 0)) best = std::move(squares);
  }
  return best;
}

Squares::Squares(Frame& frame, const FlatNest& nest, int axis)
    : frame_(&frame), nest_(&nest), across_(nest) {
  across_.lanes = axis;
  // Around a reduction, only the epilogue's accesses have all of their positions.
  const ir::AxisSet unbound = nest.axes[axis].is_reduced() ? 0 : nest.reduced_axes();
  for (ValueId id = 0; id < nest.size(); ++id) {
    const ir::Instruction& access = nest[id];
    if (access.buffer != ir::none && access.dtype == ir::DType::f32 &&
        access.uses() == access.operands && !(nest.varies[id] & unbound) &&
        nest.stride(id, axis) == 1 && nest.stride(id, nest.lanes) > 1 &&
        !ir::is_short_stride(nest.stride(id, nest.lanes), frame.target.lanes)) {
      (access.writes() ? writes_ : loads_).push_back(id);
    }
  }
}

Value* Squares::line(Value* square, Value* number) const {
  return frame_->b.floats_after(square, frame_->b.times(number, frame_->target.lanes));
}

void Squares::transpose(Value* square) const {
  Builder& b = frame_->b;
  const int lanes = frame_->target.lanes;
  std::vector<Value*> vectors(lanes);
  for (int i = 0; i < lanes; ++i) vectors[i] = b.load_floats(line(square, b.count(i)), lanes);
  emit_transpose(b, vectors);
  for (int i = 0; i < lanes; ++i) b.store_floats(vectors[i], line(square, b.count(i)));
}

void Squares::for_rows(const Point& point, std::span<const ValueId> effects,
                       Point::Visit visit) const {
  Builder& b = frame_->b;
  const int lanes = frame_->target.lanes;
  std::map<ValueId, Value*> squares;
  for (const auto* accesses : {&loads_, &writes_}) {
    for (const ValueId id : *accesses) {
      squares[id] = b.local(llvm::ArrayType::get(b.type_of(ir::DType::f32, lanes), lanes));
    }
  }
  std::vector<ValueId> direct(effects.begin(), effects.end());
  std::erase_if(direct, [&](ValueId id) { return squares.contains(id); });
  const bool is_ragged = *frame_->piece_lengths(*nest_, axis(), lanes).begin() < lanes;

  const auto emit_square = [&](Value* first, Value* rows) {
    const auto for_columns = [&](llvm::function_ref<void(Point&, Value*)> visit_column) {
      b.loop(b.count(0), point.count(), 1, [&](Value* column) {
        Point across = point.in(across_)
                           .at(nest_->lanes, b.CreateNSWAdd(point.position(nest_->lanes), column))
                           .at_lanes(first, lanes, is_ragged ? rows : nullptr);
        visit_column(across, column);
      });
    };
    for (const ValueId id : loads_) {
      for_columns([&](Point& across, Value* column) {
        b.store_floats(across.value(id), line(squares[id], column));
      });
      transpose(squares[id]);
    }
    b.loop(b.count(0), rows, 1, [&](Value* row) {
      Point here = point.at(axis(), b.CreateNSWAdd(first, row));
      for (const ValueId id : loads_) here.define(id, b.load_floats(line(squares[id], row), lanes));
      visit(here);
      for (const ValueId id : writes_)
        b.store_floats(here.wide((*nest_)[id].operands[0]), line(squares[id], row));
      here.perform(direct);
    });
    for (const ValueId id : writes_) {
      transpose(squares[id]);
      for_columns([&](Point& across, Value* column) {
        across.define((*nest_)[id].operands[0], b.load_floats(line(squares[id], column), lanes));
        across.perform({&id, 1});
      });
    }
  };
  frame_->for_runs(*nest_, axis(), [&](Value* begin, Value* end) {
    b.loop(begin, end, lanes, [&](Value* first) {
      emit_square(first, b.min(b.CreateSub(end, first), b.count(lanes)));
    });
  });
}

}  // namespace fg::codegen
