#include "codegen/point.h"

#include <algorithm>
#include <limits>

#include "codegen/elementwise.h"
#include "codegen/strided.h"
#include "ir/error.h"
#include "ir/strides.h"

namespace fg::codegen {

using ir::DType;
using ir::Instruction;
using ir::ValueId;
using ir::Variable;

Point::Point(Frame& frame, const FlatNest& nest)
    : frame_(&frame),
      nest_(&nest),
      positions_(nest.rank()),
      values_(nest.size()),
      after_reduction_(nest.size()) {
  for (ValueId id = 0; id < nest.size(); ++id) {
    after_reduction_[id] =
        nest[id].is_reduce() ||
        std::ranges::any_of(nest[id].uses(), [&](ValueId use) { return after_reduction_[use]; });
  }
}

Point Point::at(int axis, Value* position) const {
  Point moved = *this;
  moved.positions_[axis] = position;
  moved.bound_ |= ir::axis_bit(axis);
  return moved;
}

Point Point::at_lanes(Value* position, int width, Value* count) const {
  Point moved = at(nest_->lanes, position);
  moved.width_ = width;
  moved.count_ = count;
  if (count) moved.mask_ = frame_->b.first_lanes(count, width);
  return moved;
}

Point Point::in(const FlatNest& nest) const {
  Point other(*frame_, nest);
  other.positions_ = positions_;
  other.bound_ = bound_;
  return other;
}

Value* Point::count() const {
  Value* all = frame_->b.count(width_);
  return count_ ? frame_->b.min(count_, all) : all;
}

void Point::for_axes(std::span<const int> axes, std::span<const ValueId> wanted, Visit visit) {
  hoist(wanted);
  if (axes.empty()) return visit(*this);
  frame_->for_runs(*nest_, axes[0], [&](Value* begin, Value* end) {
    frame_->b.loop(begin, end, 1, [&](Value* position) {
      at(axes[0], position).for_axes(axes.subspan(1), wanted, visit);
    });
  });
}

void Point::for_lanes(Value* begin, Value* end, int width, const std::set<int64_t>& pieces,
                      Visit visit) {
  Builder& b = frame_->b;
  const int lanes = frame_->target.lanes;
  const auto walk = [&](Value* from, Value* to, int step, bool masked) {
    b.loop(from, to, step, [&](Value* position) {
      Point inner = at_lanes(position, step, masked ? b.CreateSub(to, position) : nullptr);
      visit(inner);
    });
  };
  const bool has_whole = pieces.contains(width), has_rest = *pieces.begin() < width;
  Value* middle = !has_rest   ? end
                  : has_whole ? b.CreateSub(end, b.CreateAnd(b.CreateSub(end, begin), width - 1))
                              : begin;
  if (has_whole) walk(begin, middle, width, false);
  if (has_rest) {
    walk(middle, end, lanes,
         std::ranges::any_of(pieces, [&](int64_t piece) { return piece % lanes != 0; }));
  }
}

void Point::for_lanes(int width, Visit visit) {
  if (nest_->lanes == ir::none) return visit(*this);
  frame_->for_runs(*nest_, nest_->lanes, [&](Value* begin, Value* end) {
    for_lanes(begin, end, width, frame_->piece_lengths(*nest_, nest_->lanes, width), visit);
  });
}

bool Point::is_ready(ValueId id) const {
  return !(nest_->varies[id] & ~bound_) && !after_reduction_[id] && !(*nest_)[id].writes();
}

void Point::hoist(std::span<const ValueId> wanted) {
  std::vector<bool> needed(nest_->size());
  for (const ValueId id : wanted) needed[id] = true;
  for (ValueId id = nest_->size() - 1; id >= 0; --id) {
    if (!needed[id] || values_[id] || (*nest_)[id].is_reduce()) continue;
    for (const ValueId use : (*nest_)[id].uses()) needed[use] = true;
  }
  for (ValueId id = 0; id < nest_->size(); ++id) {
    if (needed[id] && is_ready(id)) value(id);
  }
}

Value* Point::value(ValueId id) {
  if (!values_[id]) values_[id] = emit(id);
  return values_[id];
}

Value* Point::emit(ValueId id) {
  Builder& b = frame_->b;
  const Instruction& instruction = (*nest_)[id];
  if (instruction.kind == Instruction::Kind::constant)
    return b.constant(instruction.dtype, instruction.number);
  if (instruction.is_load()) return load(id);
  if (instruction.is_check()) return emit_check(id);
  if (instruction.kind == Instruction::Kind::position) {
    llvm::Type* type = b.type_of(instruction.dtype);
    Value* start = b.CreateSExtOrTrunc(scalar_offset(id), type);
    return is_vector(id) ? b.CreateAdd(b.widen(start, width_), lane_offsets(id, type)) : start;
  }
  ensure(instruction.kind == Instruction::Kind::compute,
         "a reduction is used before it is complete");
  llvm::SmallVector<Value*, 3> operands;
  for (const ValueId operand : instruction.operands) {
    operands.push_back(is_vector(id) ? wide(operand) : value(operand));
  }
  return emit_elementwise(b, instruction.op, instruction.dtype,
                          (*nest_)[instruction.operands.back()].dtype, operands);
}

/// Notes a bad id for the runtime, and goes on with 0 in its place.
Value* Point::emit_check(ValueId id) {
  Builder& b = frame_->b;
  const int64_t bound = (*nest_)[id].number.integer;
  Value* ids = value((*nest_)[id].operands[0]);
  Value* bad = b.CreateICmpUGE(ids, llvm::ConstantInt::get(ids->getType(), bound));
  Value* bad_lanes = bad;
  if (is_vector(id))
    bad_lanes = b.CreateBitCast(mask_ ? b.CreateAnd(bad, mask_) : bad, b.getIntNTy(width_));
  b.when(b.CreateIsNotNull(bad_lanes), [&] {
    Value* culprit = ids;
    if (is_vector(id)) {
      culprit = b.CreateExtractElement(
          ids, b.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, bad_lanes, b.getFalse()));
    }
    frame_->note_fault(culprit, bound);
  });
  return b.CreateSelect(bad, llvm::Constant::getNullValue(ids->getType()), ids);
}

/// The part of an offset that all lanes share.
Value* Point::scalar_offset(ValueId id) {
  Builder& b = frame_->b;
  const ir::Affine& offset = (*nest_)[id].index[0];
  Value* sum = b.count(offset.constant);
  for (const auto& [variable, coefficient] : offset.terms) {
    Value* term = nullptr;
    switch (variable.kind) {
      case Variable::Kind::thread: term = frame_->thread; break;
      case Variable::Kind::loop: term = frame_->tiles[variable.id].start; break;
      case Variable::Kind::axis: term = positions_[variable.id]; break;
      case Variable::Kind::value:
        if (is_vector(variable.id)) continue;
        term = b.CreateSExt(value(variable.id), b.count_type());
    }
    sum = b.CreateNSWAdd(sum, b.times(term, coefficient));
  }
  return sum;
}

/// The rest of it, for each lane.
Value* Point::lane_offsets(ValueId id, llvm::Type* type) {
  Builder& b = frame_->b;
  Value* sum = b.ramp(type, width_, nest_->stride(id, nest_->lanes));
  for (const auto& [variable, coefficient] : (*nest_)[id].index[0].terms) {
    if (variable.kind != Variable::Kind::value || !is_vector(variable.id)) continue;
    Value* ids = b.CreateSExt(value(variable.id), sum->getType());
    sum = b.CreateAdd(sum, b.CreateMul(ids, llvm::ConstantInt::get(sum->getType(), coefficient)));
  }
  return sum;
}

Value* Point::address(ValueId access) {
  const Instruction& instruction = (*nest_)[access];
  return frame_->b.CreateGEP(frame_->b.stored_type_of(instruction.dtype),
                             frame_->addresses[instruction.buffer], scalar_offset(access));
}

Value* Point::lane_addresses(ValueId access) {
  Builder& b = frame_->b;
  const Instruction& instruction = (*nest_)[access];
  const bool is_small =
      frame_->buffers[instruction.buffer].bytes() <= std::numeric_limits<int32_t>::max();
  Value* start = address(access);
  return b.CreateGEP(b.stored_type_of(instruction.dtype), start,
                     lane_offsets(access, is_small ? b.getInt32Ty() : b.getInt64Ty()));
}

llvm::Align Point::alignment(ValueId access) const {
  const bool is_whole = frame_->vectors_are_aligned && is_vector(access) &&
                        nest_->is_contiguous(access, nest_->lanes);
  return llvm::Align(ir::size_of((*nest_)[access].dtype) * (is_whole ? width_ : 1));
}

int Point::short_stride(ValueId access) const {
  const int64_t stride = nest_->stride(access, nest_->lanes);
  const bool is_short = is_vector(access) && !frame_->target.is_gpu() &&
                        !nest_->jumps_along(access, nest_->lanes) &&
                        ir::is_short_stride(stride, frame_->target.lanes);
  return is_short ? static_cast<int>(stride) : 0;
}

/// Contiguous loads need no mask: every buffer is followed by slack, and idle lanes are ignored.
Value* Point::load(ValueId access) {
  Builder& b = frame_->b;
  const DType dtype = (*nest_)[access].dtype;
  const llvm::Align align = alignment(access);
  llvm::Type* type = b.stored_type_of(dtype, is_vector(access) ? width_ : 1);
  Value* loaded = nullptr;
  if (!is_vector(access) || nest_->is_contiguous(access, nest_->lanes)) {
    loaded = b.CreateAlignedLoad(type, address(access), align);
  } else if (const int stride = short_stride(access)) {
    loaded = emit_strided_load(b, type, address(access), stride, mask_);
  } else {
    loaded = b.CreateMaskedGather(type, lane_addresses(access), align, mask_,
                                  llvm::Constant::getNullValue(type));
  }
  return dtype == DType::boolean ? b.CreateIsNotNull(loaded) : loaded;
}

void Point::store(ValueId access, Value* value) {
  Builder& b = frame_->b;
  const DType dtype = (*nest_)[access].dtype;
  const llvm::Align align = alignment(access);
  if (dtype == DType::boolean) value = b.CreateZExt(value, value->getType()->getWithNewBitWidth(8));
  if (const int stride = short_stride(access)) {
    emit_strided_store(b, value, address(access), stride, mask_);
  } else if (is_vector(access) && !nest_->is_contiguous(access, nest_->lanes)) {
    b.CreateMaskedScatter(value, lane_addresses(access), align, mask_);
  } else if (is_vector(access) && mask_) {
    b.CreateMaskedStore(value, address(access), align, mask_);
  } else {
    b.CreateAlignedStore(value, address(access), align);
  }
}

void Point::prepare(std::span<const ValueId> effects) {
  for (const ValueId id : effects) {
    if (!(*nest_)[id].writes()) value(id);
    for (const ValueId use : (*nest_)[id].uses()) value(use);
  }
}

void Point::perform(std::span<const ValueId> effects) {
  prepare(effects);
  for (const ValueId id : effects) {
    const Instruction& write = (*nest_)[id];
    if (!write.writes()) continue;
    Value* result = is_vector(id) ? wide(write.operands[0]) : value(write.operands[0]);
    if (write.kind == Instruction::Kind::accumulate) {
      result = emit_elementwise(frame_->b, write.op, write.dtype, write.dtype, {load(id), result});
    }
    store(id, result);
  }
}

}  // namespace fg::codegen
