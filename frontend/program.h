#pragma once

#include <initializer_list>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/graph.h"
#include "frontend/options.h"
#include "runtime/executable.h"

namespace fg {

/// The caller's elements for the input of that name.
struct Feed {
  std::string_view name;
  Data data;
};

/// A program's outputs. Its next step overwrites them.
class Results {
 public:
  const Array& operator[](std::string_view name) const;
  const Array& operator[](const char* name) const { return (*this)[std::string_view(name)]; }
  /// The first output.
  const Array& front() const;
  /// The first output, which must be one f32.
  operator float() const { return front().item(); }

 private:
  friend class Program;
  std::vector<std::pair<std::string, Array>> arrays_;
};

/// A compiled step, bound to its weights. One thread at a time may use it.
class Program {
 public:
  /// States that `weights` lacks are added to it as zeros.
  Program(ir::Graph graph, Weights weights, const CompileOptions& options = {});

  /// Copies in the given inputs and takes one step. Other inputs keep their last values.
  const Results& operator()(std::initializer_list<Feed> feeds = {});
  /// Takes many steps in one call, and returns the last one's outputs.
  const Results& run(int64_t steps);
  void feed(std::string_view name, const Data& data);

  const Results& results() const { return results_; }
  Weights& weights() { return weights_; }
  /// The step as it was traced, before any pass.
  const ir::Graph& graph() const { return graph_; }
  const CompileOptions& options() const { return options_; }
  runtime::Executable& executable() { return *executable_; }
  /// The size of all that one step sums or compares over the ranks.
  int64_t exchanged_bytes() const { return exchanged_bytes_; }

 private:
  struct Input {
    std::string name;
    Array array;
    bool missing = true;
  };

  /// Fetches the rows that this step needs from other ranks, and lets go of those that it does not.
  void settle_shares();

  ir::Graph graph_;
  Weights weights_;
  CompileOptions options_;
  std::vector<Input> inputs_;
  std::vector<runtime::Memory> host_states_;
  Results results_;
  std::unique_ptr<runtime::Executable> executable_;
  std::set<std::string> split_states_;
  int64_t exchanged_bytes_ = 0;
};

/// Compiles the outputs, and every update that their graph declares.
Program compile(const Outputs& outputs, const CompileOptions& options = {});
/// The one output is named "result".
Program compile(const Tensor& output, const CompileOptions& options = {});

}  // namespace fg
