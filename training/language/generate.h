#pragma once

#include <functional>
#include <memory>

#include "training/language/language_task.h"

namespace fg::training {

Options generation_options();

/// What a sample comes after. A stream has no boundary, so it takes the nearest thing to one.
int32_t opening_token(const Vocabulary& vocabulary);

/// Continues the prompt of `settings`, token by token and several samples at a time. Each sample
/// starts with the prompt.
List generate(const Tokenizer& tokenizer, const Settings& settings, const Stream& stream,
              const std::function<std::unique_ptr<Predictor>(const Workload&)>& make_predictor);

}  // namespace fg::training
