#pragma once

#include "training/model.h"

namespace fg::models {

Model ngram();
Model bigram();
Model mlp();
Model gpt();
Model encoder();
Model seq2seq();
Model vit();
Model audio();
Model dit();
Model caption();
Model speak();

/// The models of the `fusegrad` command.
inline Models all() {
  return {ngram(), bigram(), mlp(), gpt(),     encoder(), seq2seq(),
          vit(),   audio(),  dit(), caption(), speak()};
}

}  // namespace fg::models
