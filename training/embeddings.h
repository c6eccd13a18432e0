#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "training/trained.h"

namespace fg::training {

/// A trained model's vector for each of its classes, compared by cosine similarity.
class Embeddings {
 public:
  explicit Embeddings(const Trained& trained);

  const std::vector<std::string>& labels() const { return labels_; }
  std::span<const float> row(int64_t id) const {
    return table_.span().subspan(id * width_, width_);
  }

  /// Records of "token" and "similarity", the nearest first, without those that were asked about.
  List neighbours(const std::string& label, int64_t count) const;
  /// The same, for what is to `c` as `b` is to `a`.
  List analogy(const std::string& a, const std::string& b, const std::string& c,
               int64_t count) const;

  /// The word2vec text format. White space, control characters and '%' in a label become %XX.
  void write_word2vec(const std::filesystem::path& file) const;

 private:
  struct Term {
    std::string label;
    double sign;
  };

  List nearest(const std::vector<Term>& terms, int64_t count) const;

  std::vector<std::string> labels_;
  Array table_;
  int64_t width_ = 0;
};

}  // namespace fg::training
