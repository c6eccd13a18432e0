#pragma once

#include <memory>

#include "training/text/tokenizer.h"

namespace fg::training {

/// GPT-2's byte-level byte-pair encoding, with the ids that the `transformers` library gives.
std::shared_ptr<const Tokenizer> make_bpe_tokenizer(Vocabulary vocabulary);

}  // namespace fg::training
