#include "training/ngram/model.h"

#include <cmath>
#include <type_traits>

#include "training/ngram/fit.h"

namespace fg::training::ngram {
namespace {

template <class T>
constexpr ir::DType stored_dtype = std::is_same_v<T, float>     ? ir::DType::f32
                                   : std::is_same_v<T, int32_t> ? ir::DType::i32
                                                                : ir::DType::i64;

std::string tensor_name(size_t length, std::string_view part) {
  return fmt::format("levels.{}.{}", length, part);
}

template <class T>
TensorView view_of(std::string name, const std::vector<T>& values) {
  return {std::move(name), {stored_dtype<T>, {std::ssize(values)}}, values.data()};
}

/// Empty if there is no such tensor.
template <class T>
std::vector<T> read_vector(std::span<const TensorView> tensors, const std::string& name) {
  const auto view = std::ranges::find(tensors, name, &TensorView::name);
  if (view == tensors.end() || view->type.dtype != stored_dtype<T>) return {};
  const auto* first = static_cast<const T*>(view->data);
  return {first, first + view->type.elements()};
}

bool is_sound(const Level& level, const Terms& terms, int32_t vocabulary) {
  const auto are_keys = [&](const std::vector<Key>& keys) {
    return !keys.empty() && std::ranges::is_sorted(keys) && std::ranges::all_of(keys, [&](Key key) {
      return token_of(key) >= 0 && token_of(key) < vocabulary;
    });
  };
  const auto is_fraction = [](float term) { return term >= 0 && term <= 1; };
  return are_keys(level.contexts) && terms.backoffs.size() == level.contexts.size() &&
         are_keys(level.ngrams) && terms.shares.size() == level.ngrams.size() &&
         std::ranges::all_of(terms.backoffs, is_fraction) &&
         std::ranges::all_of(terms.shares, is_fraction);
}

void require_target(const Tree& tree, const Corpus& corpus) {
  if (corpus.size() > tree.first_target()) return;
  fail("{} is too short: {} tokens leave none to predict after --context {}", corpus.source,
       corpus.size(), tree.context);
}

}  // namespace

Model Model::fit(const TextData& data, int64_t context, Smoothing smoothing) {
  if (context < 0 || context > max_context) {
    fail("--context must be from 0 to {} for n-grams, not {}", max_context, context);
  }
  const Vocabulary& vocabulary = data.tokenizer->vocabulary();
  const Tree empty{static_cast<int>(context), vocabulary.boundary()};
  require_target(empty, data.train);
  require_target(empty, data.val);
  Counts counts = count_ngrams(data.train, empty.context, empty.boundary);
  std::vector<Terms> terms = fit_terms(counts, smoothing, data.val, vocabulary.size());
  return {std::move(counts.tree), std::move(terms), vocabulary.size()};
}

Model Model::load(std::span<const TensorView> tensors, const Vocabulary& vocabulary) {
  const std::vector<int32_t> stored = read_vector<int32_t>(tensors, "context");
  const int32_t context = stored.empty() ? -1 : stored.front();
  const auto has_level = [&](int length) {
    return std::ranges::count(tensors, tensor_name(length, "contexts"), &TensorView::name) > 0;
  };
  Model model({context, vocabulary.boundary()}, {}, vocabulary.size());
  for (int length = 0; length == 0 || has_level(length); ++length) {
    Level level{read_vector<Key>(tensors, tensor_name(length, "contexts")),
                read_vector<Key>(tensors, tensor_name(length, "ngrams"))};
    Terms terms{read_vector<float>(tensors, tensor_name(length, "backoffs")),
                read_vector<float>(tensors, tensor_name(length, "shares"))};
    if (length > context || !is_sound(level, terms, vocabulary.size())) {
      fail("the n-grams are damaged: level {} is no table over {} tokens", length,
           vocabulary.size());
    }
    model.tree_.levels.push_back(std::move(level));
    model.terms_.push_back(std::move(terms));
  }
  return model;
}

std::vector<TensorView> Model::tensors() const {
  std::vector<TensorView> tensors = {{"context", {ir::DType::i32, {}}, &tree_.context}};
  for (size_t length = 0; length < terms_.size(); ++length) {
    tensors.push_back(view_of(tensor_name(length, "contexts"), tree_.levels[length].contexts));
    tensors.push_back(view_of(tensor_name(length, "ngrams"), tree_.levels[length].ngrams));
    tensors.push_back(view_of(tensor_name(length, "backoffs"), terms_[length].backoffs));
    tensors.push_back(view_of(tensor_name(length, "shares"), terms_[length].shares));
  }
  return tensors;
}

int64_t Model::parameters() const {
  size_t count = 0;
  for (const Terms& terms : terms_) count += terms.backoffs.size() + terms.shares.size();
  return static_cast<int64_t>(count);
}

double Model::probability(std::span<const int32_t> history, int32_t token) const {
  double result = 1.0 / vocabulary_;
  tree_.for_each_context(history, [&](size_t length, int64_t context) {
    const auto ngram = index_of(tree_.levels[length].ngrams, make_key(context, token));
    result =
        (ngram ? terms_[length].shares[*ngram] : 0) + terms_[length].backoffs[context] * result;
  });
  return result;
}

std::vector<float> Model::distribution(std::span<const int32_t> history) const {
  std::vector<float> result(vocabulary_, 1.0F / vocabulary_);
  tree_.for_each_context(history, [&](size_t length, int64_t context) {
    for (float& probability : result) probability *= terms_[length].backoffs[context];
    const std::vector<Key>& ngrams = tree_.levels[length].ngrams;
    for (const Key& ngram : std::ranges::equal_range(ngrams, context, {}, context_of)) {
      result[token_of(ngram)] += terms_[length].shares[&ngram - ngrams.data()];
    }
  });
  return result;
}

std::vector<float> Model::losses(const Corpus& corpus) const {
  require_target(tree_, corpus);
  std::vector<float> result;
  result.reserve(corpus.size());
  for (int64_t target = tree_.first_target(); target < corpus.size(); ++target) {
    result.push_back(-std::log(probability(corpus.tokens.first(target), corpus.tokens[target])));
  }
  return result;
}

}  // namespace fg::training::ngram
