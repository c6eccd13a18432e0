#pragma once

#include "codegen/frame.h"
#include "codegen/product_plan.h"

namespace fg::codegen {

/// For each panel of columns and each few rows: sums in registers, and then the epilogue.
void emit_product(Frame& frame, const FlatNest& nest, const ProductPlan& plan);

}  // namespace fg::codegen
