#include "codegen/builder.h"

namespace fg::codegen {
namespace {

std::optional<int64_t> known(Value* value) {
  const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(value);
  return integer ? std::optional(integer->getSExtValue()) : std::nullopt;
}

}  // namespace

using ir::DType;

llvm::Type* Builder::type_of(DType dtype, int width) {
  llvm::Type* type = stored_type_of(dtype, width);
  return dtype == DType::boolean ? type->getWithNewBitWidth(1) : type;
}

llvm::Type* Builder::stored_type_of(DType dtype, int width) {
  llvm::Type* element = dtype == DType::f32 ? getFloatTy() : getIntNTy(8 * ir::size_of(dtype));
  return width == 1 ? element : llvm::FixedVectorType::get(element, width);
}

Value* Builder::constant(DType dtype, ir::Scalar value, int width) {
  llvm::Type* type = type_of(dtype, width);
  if (dtype == DType::f32) return llvm::ConstantFP::get(type, value.real);
  return llvm::ConstantInt::get(type, value.integer, /*IsSigned=*/true);
}

Value* Builder::ramp(llvm::Type* element, int width, int64_t step) {
  llvm::SmallVector<llvm::Constant*> steps;
  for (int lane = 0; lane < width; ++lane)
    steps.push_back(llvm::ConstantInt::get(element, lane * step));
  return llvm::ConstantVector::get(steps);
}

Value* Builder::first_lanes(Value* lanes, int width) {
  Value* limit = CreateTrunc(min(lanes, count(width)), getInt32Ty());
  return CreateICmpSLT(ramp(getInt32Ty(), width), widen(limit, width));
}

Value* Builder::widen(Value* value, int width) {
  return width == 1 || value->getType()->isVectorTy() ? value : CreateVectorSplat(width, value);
}

Value* Builder::multiply_add(Value* a, Value* b, Value* c) {
  return CreateIntrinsic(llvm::Intrinsic::fmuladd, {a->getType()}, {a, b, c});
}

Value* Builder::load_floats(Value* pointer, int width) {
  return CreateAlignedLoad(type_of(DType::f32, width), pointer, llvm::Align(4));
}

void Builder::prefetch(Value* address, bool for_writing) {
  constexpr int into_l2 = 2, data = 1;
  CreateIntrinsic(llvm::Intrinsic::prefetch, {getPtrTy()},
                  {address, getInt32(for_writing), getInt32(into_l2), getInt32(data)});
}

llvm::AllocaInst* Builder::local(llvm::Type* type) {
  llvm::BasicBlock& entry = GetInsertBlock()->getParent()->getEntryBlock();
  llvm::AllocaInst* slot = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
  slot->setAlignment(llvm::Align(64));
  return slot;
}

llvm::AllocaInst* Builder::variable(Value* initial) {
  llvm::AllocaInst* slot = local(initial->getType());
  CreateStore(initial, slot);
  return slot;
}

llvm::BasicBlock* Builder::new_block() {
  return llvm::BasicBlock::Create(getContext(), "", GetInsertBlock()->getParent());
}

void Builder::loop(Value* begin, Value* end, int64_t step, llvm::function_ref<void(Value*)> body) {
  when(CreateICmpSLT(begin, end), [&] {
    if (known(begin) && known(end) && *known(end) - *known(begin) <= step) return body(begin);
    llvm::BasicBlock *before = GetInsertBlock(), *start = new_block();
    CreateBr(start);
    SetInsertPoint(start);
    llvm::PHINode* position = CreatePHI(begin->getType(), 2);
    position->addIncoming(begin, before);
    body(position);
    Value* next = plus(position, step);
    position->addIncoming(next, GetInsertBlock());
    llvm::BasicBlock* after = new_block();
    CreateCondBr(CreateICmpSLT(next, end), start, after);
    SetInsertPoint(after);
  });
}

void Builder::when(Value* condition, Body then, Body otherwise) {
  if (const auto fixed = known(condition)) {
    if (const Body taken = *fixed ? then : otherwise) taken();
    return;
  }
  llvm::BasicBlock *yes = new_block(), *no = otherwise ? new_block() : nullptr,
                   *after = new_block();
  CreateCondBr(condition, yes, no ? no : after);
  for (const auto& [block, body] : {std::pair(yes, then), std::pair(no, otherwise)}) {
    if (!block) continue;
    SetInsertPoint(block);
    body();
    CreateBr(after);
  }
  SetInsertPoint(after);
}

}  // namespace fg::codegen
