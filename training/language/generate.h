#pragma once

#include <functional>
#include <memory>

#include "training/language/language_task.h"

namespace fg::training {

Options generation_options();

/// Continues the prompt of `settings`, token by token and several samples at a time. Each sample
/// starts with the prompt.
List generate(const Tokenizer& tokenizer, const Settings& settings, const Stream& stream,
              const std::function<std::unique_ptr<Predictor>(const Workload&)>& make_predictor);

}  // namespace fg::training
