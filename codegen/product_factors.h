#pragma once

#include "codegen/product_loops.h"

namespace fg::codegen {

/// Supplies a product's register tiles with their factors: from where they are, or from packed
/// copies in the workspace. A packed lane holds one f32, or two bfloat16 that follow in depth.
class ProductFactors {
 public:
  using Range = ProductLoops::Range;
  using Step = ProductLoops::Step;

  /// Takes its room from `workspace_floats` on, and adds it to that count.
  ProductFactors(const ProductLoops& loops, int64_t& workspace_floats);

  /// These make a block current, and pack it if the plan says so.
  void enter_rows(const Point& point, Range rows);
  void enter_panel(const Point& point, Range columns, Range depth);

  Value* panel_vector(const Step& step, int vector) const;
  Value* scalar(const Step& step, Value* row) const;

 private:
  /// One vector of lanes, from a factor that is contiguous along the depth, or else across it.
  Value* lanes_along_depth(Value* address, Value* remaining) const;
  Value* lanes_across_depth(const Step& step, llvm::function_ref<Value*(const Point&)> load) const;
  Value* unpacked_panel_vector(const Point& point, int vector) const;
  Value* packed_panel(const Step& step, Value* column) const;
  Value* packed_scalar(const Step& step, Value* row) const;
  Value* after_depth(int64_t start, Value* index, int64_t floats_a_step) const;

  const ProductLoops& loops_;
  const ProductPlan& plan_;
  Builder& b_;
  bool scalars_run_along_depth_;
  int64_t panel_start_, scalars_start_, scalars_stride_ = 0;  // in floats
  Value* workspace_;
  Range rows_, columns_, depth_;
};

}  // namespace fg::codegen
