// Decoding from a model that writes for an input, a token at a time over caches.
#pragma once

#include <compare>
#include <map>

#include "training/writing/beam.h"
#include "training/writing/writing.h"

namespace fg::training {

class Writer {
 public:
  struct Sizes {
    int64_t vocabulary = 0;
    int64_t limit = 0;  // of the tokens in a text, with its closing boundary
    int64_t width = 1;  // the rows for each input
  };

  Writer(Network& network, const WritingModel& model, const Inputs& inputs, const Sizes& sizes);

  /// The inputs that one `start` takes.
  int64_t batch() const { return batch_; }
  /// Reads these inputs, and returns the way to extend their texts. Its first tokens must be 0.
  Extend start(std::span<const int32_t> indices) { return start(indices, sizes_.limit); }
  /// A beam search for every input.
  std::vector<Hypothesis> search();

 private:
  struct Programs {
    Program read, step;
  };

  /// The tokens that a pair of programs has room for.
  struct Room {
    int64_t input = 0, text = 0;
    auto operator<=>(const Room&) const = default;
  };

  Extend start(std::span<const int32_t> indices, int64_t limit);
  std::vector<Hypothesis> search(std::span<const int32_t> indices);
  int64_t padded_length(std::span<const int32_t> indices) const;
  Programs& programs_for(const Room& room);
  Outputs trace_reading(const Graph& graph, const Room& room) const;
  Outputs trace_step(const Graph& graph, const Room& room) const;
  Input source(const Graph& graph, int64_t longest) const;
  /// The state that holds `x` for every row.
  Tensor held(const std::string& name, const Tensor& x) const;

  Network& network_;
  const WritingModel& model_;
  const Inputs& inputs_;
  Sizes sizes_;
  int64_t batch_, rows_;
  std::map<Room, Programs> programs_;
};

}  // namespace fg::training
