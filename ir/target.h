#pragma once

#include <cstdint>
#include <string>

namespace fg::ir {

/// What the cost model and the code generator know of a machine. The defaults describe no real
/// one: they keep golden files the same on every host.
struct Target {
  std::string triple = "x86_64-unknown-linux-gnu";
  std::string cpu = "x86-64-v4";
  int lanes = 16;  // f32 elements in a vector register
  int registers = 32;
  int64_t l1 = 32 << 10;  // bytes; the first two levels are for one core
  int64_t l2 = 1 << 20;
  int64_t l3 = 32 << 20;
  int threads = 1;
  int barrier_cycles = 2500;
  /// Whether products may round their factors, for the machine's bfloat16 instruction, and the
  /// least rows, columns and depth at which that pays.
  bool bfloat16 = false;
  int smallest_to_round = 32;

  /// On a GPU a thread of the kernel IR is a block, and its scratch is shared memory. `threads`
  /// then counts multiprocessors, and `l1` is the scratch that a block may have.
  bool is_gpu() const { return triple.starts_with("nvptx"); }
};

/// The GPU's own threads that work through a nest together.
constexpr int warp_threads = 32, block_threads = 256;

}  // namespace fg::ir
