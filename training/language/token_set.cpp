#include <algorithm>

#include "frontend/nn.h"
#include "training/language/language_task.h"

namespace fg::training {

int64_t context_of(const Settings& settings) {
  return settings.has("context") ? settings.integer("context") : 1;
}

std::vector<int32_t> last_tokens(std::span<const int32_t> history, int64_t count, int32_t padding) {
  std::vector<int32_t> tokens(count, padding);
  std::ranges::copy_backward(history.last(std::min(count, std::ssize(history))), tokens.end());
  return tokens;
}

TokenSet::TokenSet(NamedCorpus text)
    : name_(std::move(text.name)),
      corpus_(std::move(text.corpus)),
      tokenizer_(std::move(text.tokenizer)) {}

std::vector<Item> TokenSet::items() const {
  if (!has_items()) fail("{} is read as one text, so it has no items", corpus_.source);
  std::vector<Item> items;
  items.reserve(corpus_.items());
  for (int64_t i = 0; i < corpus_.items(); ++i) {
    const std::span<const int32_t> tokens = corpus_.item(i);
    items.push_back({corpus_.lines[i], tokenizer_->decode(tokens), std::ssize(tokens) + 1});
  }
  return items;
}

bool TokenSet::contains(const std::string& text) const {
  std::vector<int32_t> wanted;
  try {
    wanted = tokenizer_->encode_prompt(text);
  } catch (const Error&) {
    return false;  // normalizing made a character that the data does not have
  }
  if (const std::optional<int32_t> boundary = tokenizer_->vocabulary().boundary()) {
    wanted.insert(wanted.begin(), *boundary);
    wanted.push_back(*boundary);
  }
  return !std::ranges::search(corpus_.tokens, wanted).empty();
}

void TokenSet::require_tokens(int64_t count, int64_t context) const {
  if (corpus_.size() >= count) return;
  fail("{} is too short: it gives {} tokens here, and --context {} needs {}", corpus_.source,
       corpus_.size(), context, count);
}

int64_t TokenSet::first_target(int64_t context) const {
  if (has_items()) return 1;
  require_tokens(context + 1, context);
  return context;
}

Tensor TokenSet::stream(const Graph& graph) const {
  const std::string name = name_ + ".tokens";
  if (!graph.weights().contains(name)) {
    graph.weights().adopt(name, Array(Type{i32, {corpus_.size()}}, corpus_.memory), Role::data);
  }
  return graph.stored(name);
}

Losses token_losses(const Prediction& prediction, const Tensor& targets, int64_t vocabulary,
                    const TokenLoss& loss, const Settings& settings) {
  Shape expected = targets.shape();
  expected.push_back(vocabulary);
  if (prediction.logits.shape() != expected) {
    fail("the model must return logits of {}, not {}", ir::to_string(expected),
         ir::to_string(prediction.logits.shape()));
  }
  watch("logits", prediction.logits);
  const Tensor each =
      loss ? loss(prediction.logits, targets, settings)
           : cross_entropy(prediction.logits, targets, {.reduction = Reduction::none});
  return {.each = each, .penalty = prediction.penalty};
}

}  // namespace fg::training
