#include "training/language/token_rows.h"

#include "frontend/ops.h"
#include "training/text/digest.h"

namespace fg::training {

void TokenRows::add(std::span<const int32_t> row) {
  ids_.insert(ids_.end(), row.begin(), row.end());
  starts_.push_back(ids_.size());
}

Input TokenRows::gather(const Tensor& indices, int64_t longest, const Settings& settings,
                        Phase phase) const {
  const Graph graph = indices.graph();
  const Tensor ids = graph.table(name_ + ".ids", ids_, {std::ssize(ids_)});
  const Tensor starts = graph.table(name_ + ".starts", starts_, {size() + 1});
  const Tensor rows = indices.unsqueeze(1), places = starts[rows] + graph.arange(longest);
  const Tensor present = places < starts[rows + 1];
  return {where(present, ids[minimum(places, std::ssize(ids_) - 1)], 0), present, vocabulary_,
          settings, phase == Phase::training};
}

std::string TokenRows::fingerprint() const {
  Digest digest;
  digest.add(ids_);
  digest.add(starts_);
  return digest.hex();
}

}  // namespace fg::training
