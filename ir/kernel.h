// The kernel IR: buffers, and structured loops over tiles whose leaves are nests.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "ir/nest.h"
#include "ir/rounding.h"

namespace fg::ir {

struct Buffer {
  enum class Space : uint8_t {
    input,
    state,
    output,
    temporary,  // shared by all threads, within one step
    scratch,    // one for each thread
  };
  Space space = Space::temporary;
  Type type;
  std::string name;
  Shape strides;       // in elements. Empty while the layout is still free
  int64_t offset = 0;  // in bytes, within its space; for temporaries and scratch

  bool is_external() const { return space < Space::temporary; }
  /// The bytes that it spans, padding included.
  int64_t bytes() const;
  bool operator==(const Buffer&) const = default;
};

struct Statement;
using Block = std::vector<Statement>;

struct LoopAxis {
  Extent extent;
  int64_t tile = 1;
  BufferId flags = none;  // if set, a bool for each tile: only those that it marks are taken

  int64_t trips() const { return ceil_divide(extent.size, tile); }
  bool operator==(const LoopAxis&) const = default;
};

/// Takes its body once for each tile of its axes. All threads meet before and after a loop that is
/// shared out; a nest outside any such loop is thread 0's.
struct Loop {
  enum class Sharing : uint8_t {
    serial,
    blocked,  // each thread takes a run of trips
    cyclic,   // trips are dealt in turn, for when their costs differ
  };
  std::vector<LoopAxis> axes;
  Sharing sharing = Sharing::serial;
  int threads = 1;
  Block body;

  bool is_shared() const { return sharing != Sharing::serial; }
  bool operator==(const Loop&) const;
};

/// Lists the runs of set `flags`, each flag standing for `block` of `size` positions. `spans`
/// receives their count, and then each one's begin and end.
struct FindSpans {
  static constexpr int64_t block = 16;
  BufferId flags = none, spans = none;
  int64_t size = 1;

  static int64_t blocks_in(int64_t size) { return ceil_divide(size, block); }
  bool operator==(const FindSpans&) const = default;
};

/// Combines a dense buffer in place with those of the other ranks. It is the whole of its kernel,
/// and is left to the runtime.
struct Collective {
  Op op = Op::all_sum;
  BufferId buffer = none;
  bool operator==(const Collective&) const = default;
};

struct Statement : std::variant<Nest, Loop, FindSpans, Collective> {
  using variant::variant;
};

/// One generated function.
struct Kernel {
  Block body;
  std::string reason;  // why its group ended where it did
  bool operator==(const Kernel&) const = default;
};

/// One step: its kernels, in order.
struct Module {
  std::vector<Buffer> buffers;
  std::vector<Kernel> kernels;
  int threads = 1;

  BufferId add(Buffer buffer);
  /// The bytes that the planned buffers of one space span.
  int64_t bytes(Buffer::Space space) const;
  bool operator==(const Module&) const = default;
};

void for_each_nest(Block& block, const std::function<void(Nest&)>& visit);
void for_each_nest(const Block& block, const std::function<void(const Nest&)>& visit);
void for_each_nest(Module& module, const std::function<void(Nest&)>& visit);

/// Visits each mention of a buffer, and may change it.
void for_each_buffer(Statement& statement, const std::function<void(BufferId&)>& visit);
void for_each_buffer(Block& block, const std::function<void(BufferId&)>& visit);

/// Drops the buffers that no kernel mentions, and numbers the others in order of appearance.
void remove_unused_buffers(Module& module);

/// Whether any loop in the block is shared out among threads.
bool is_threaded(const Statement& statement);
bool is_threaded(const Block& block);
bool has_check(const Block& block);
/// Null unless the kernel is one.
const Collective* as_collective(const Kernel& kernel);

/// Empties the step's kernels into one block.
Block take_statements(Module& module);
/// Until loops are formed, each kernel is one nest. These move between the two forms.
std::vector<Nest> take_nests(Module& module);
void put_nests(Module& module, std::vector<Nest> nests);

}  // namespace fg::ir
