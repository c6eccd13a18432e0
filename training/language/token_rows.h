#pragma once

#include <span>
#include <string>
#include <vector>

#include "training/source.h"

namespace fg::training {

/// Sequences of ids, each of its own length. A batch is padded with zeros.
class TokenRows : public Inputs {
 public:
  TokenRows(std::string name, int64_t vocabulary)
      : name_(std::move(name)), vocabulary_(vocabulary) {}

  /// A row may not be empty, and may not come after the first `gather`.
  void add(std::span<const int32_t> row);

  int64_t size() const override { return std::ssize(starts_) - 1; }
  int64_t length(int64_t index) const override { return starts_[index + 1] - starts_[index]; }
  Input gather(const Tensor& indices, int64_t longest, const Settings& settings,
               Phase phase) const override;
  std::string fingerprint() const override;

 private:
  std::string name_;
  int64_t vocabulary_;
  std::vector<int32_t> ids_, starts_ = {0};
};

}  // namespace fg::training
