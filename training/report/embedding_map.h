#pragma once

#include "training/embeddings.h"

namespace fg::training {

/// Records of "label", "x" and "y": the first two principal components of the vectors. Of many
/// classes it takes those with the highest `counts`, which may be empty.
List embedding_map(const Embeddings& embeddings, std::vector<int64_t> counts);

}  // namespace fg::training
