#pragma once

#include "ir/kernel.h"

namespace fg::passes {

/// Fuses in registers: a nest joins its latest producer if it reads that one's results element by
/// element. Joining the latest cannot make a cycle. A contraction takes others only as its
/// epilogue.
void merge_nests(ir::Module& module);

/// Makes a scatter the epilogue of the products that it places, which are then never stored.
void merge_scatters(ir::Module& module);

}  // namespace fg::passes
