#pragma once

#include <string>
#include <vector>

#include "ir/kernel.h"

namespace fg::ir {

/// What a kernel does, for people to read.
struct KernelSummary {
  struct OpCount {
    std::string name;
    int count = 0;
    double work = 0;  // in instructions on one element
  };
  std::vector<OpCount> ops;  // most work first
  int nests = 0;
  double flops = 0;  // a multiply-add is two, and any other f32 op one. Masked blocks count too
  int64_t scratch_bytes = 0;

  /// The chief ops, as in "contract*2 tanh add*3".
  std::string op_list() const;
};

KernelSummary summarize(const Module& module, const Kernel& kernel);

}  // namespace fg::ir
