#pragma once

#include <vector>

#include "runtime/step_runner.h"

namespace fg::runtime {

/// Stands in for the sanitizers, which cannot see generated code. Before each step it fills all
/// slack, and all memory that the step must write before reading, with bits that make a NaN or an
/// enormous integer. After the step it throws std::logic_error if any slack has changed.
class CheckedRunner final : public Executable {
 public:
  CheckedRunner(Step step, const Bindings& bindings);

  std::optional<IndexFault> run(int64_t steps) override;
  std::vector<double> profile(int64_t steps) override { return runner_.profile(steps); }

 private:
  struct Watched {
    std::string name;
    Memory memory;
    bool keeps_contents;
  };

  static std::vector<Watched> all_memory(const Step& step, const Bindings& bindings);

  std::vector<Watched> watched_;
  StepRunner runner_;
};

}  // namespace fg::runtime
