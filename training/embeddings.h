#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "training/trained.h"

namespace fg::training {

/// A row of a table, to be added or subtracted.
struct SignedRow {
  int64_t row;
  double sign;
};

/// The `count` other rows that are nearest by cosine to the sum of the terms, each made of length
/// 1: their similarities and numbers, the nearest first.
std::vector<std::pair<double, int64_t>> nearest_rows(const Array& table,
                                                     const std::vector<SignedRow>& terms,
                                                     int64_t count);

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
  int64_t id_of(const std::string& label) const;
  List nearest(const std::vector<SignedRow>& terms, int64_t count) const;

  std::vector<std::string> labels_;
  Array table_;
  int64_t width_ = 0;
};

}  // namespace fg::training
