#include "training/embeddings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/platform.h"

namespace fg::training {
namespace {

double dot_product(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Never zero, so that a vector of zeros is similar to nothing.
double vector_length(std::span<const float> x) {
  return std::max(std::sqrt(dot_product(x, x)), 1e-30);
}

std::string as_one_word(const std::string& label) {
  std::string word;
  for (const unsigned char byte : label) {
    word += byte <= ' ' || byte == '%' ? fmt::format("%{:02X}", byte) : std::string(1, byte);
  }
  return word;
}

}  // namespace

std::vector<std::pair<double, int64_t>> nearest_rows(const Array& table,
                                                     const std::vector<SignedRow>& terms,
                                                     int64_t count) {
  const int64_t width = table.shape()[1];
  const auto row = [&](int64_t id) { return table.span().subspan(id * width, width); };
  std::vector<float> query(width);
  for (const SignedRow& term : terms) {
    const std::span<const float> vector = row(term.row);
    const double scale = term.sign / vector_length(vector);
    for (int64_t i = 0; i < width; ++i) query[i] += scale * vector[i];
  }
  std::vector<std::pair<double, int64_t>> ranked;
  const double query_length = vector_length(query);
  for (int64_t id = 0; id < table.shape()[0]; ++id) {
    if (std::ranges::count(terms, id, &SignedRow::row) > 0) continue;
    ranked.emplace_back(dot_product(query, row(id)) / (query_length * vector_length(row(id))), id);
  }
  count = std::min(count, std::ssize(ranked));
  std::ranges::partial_sort(ranked, ranked.begin() + count, std::greater());
  ranked.resize(count);
  return ranked;
}

Embeddings::Embeddings(const Trained& trained) : labels_(trained.task->labels()) {
  const std::string& name = trained.model->embedding;
  if (name.empty()) fail("{} has no embeddings", trained.model->name);
  table_ = trained.network().tensor(name);
  if (table_.shape().size() != 2 || table_.shape()[0] != std::ssize(labels_)) {
    fail("'{}' is {}, not a row for each of {} tokens", name, to_string(table_.type()),
         labels_.size());
  }
  width_ = table_.shape()[1];
}

List Embeddings::neighbours(const std::string& label, int64_t count) const {
  return nearest({{id_of(label), 1}}, count);
}

List Embeddings::analogy(const std::string& a, const std::string& b, const std::string& c,
                         int64_t count) const {
  return nearest({{id_of(a), -1}, {id_of(b), 1}, {id_of(c), 1}}, count);
}

int64_t Embeddings::id_of(const std::string& label) const {
  const auto found = std::ranges::find(labels_, label);
  if (found == labels_.end()) fail("'{}' is not in the vocabulary", label);
  return found - labels_.begin();
}

List Embeddings::nearest(const std::vector<SignedRow>& terms, int64_t count) const {
  List rows;
  for (const auto& [similarity, id] : nearest_rows(table_, terms, count)) {
    rows.emplace_back(Record{{"similarity", similarity}, {"token", labels_[id]}});
  }
  return rows;
}

void Embeddings::write_word2vec(const std::filesystem::path& file) const {
  runtime::replace_file(file, [this](const runtime::WriteBytes& write) {
    write(fmt::format("{} {}\n", labels_.size(), width_));
    for (int64_t id = 0; id < std::ssize(labels_); ++id) {
      write(fmt::format("{} {}\n", as_one_word(labels_[id]), fmt::join(row(id), " ")));
    }
  });
}

}  // namespace fg::training
