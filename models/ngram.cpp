#include "models/models.h"
#include "training/language/objectives.h"

namespace fg::models {

Model ngram() {
  return {
      .name = "ngram",
      .summary = "Smoothed counts: the baseline that a neural model has to beat",
      .options = {option::size("context", "Tokens that a prediction sees").or_else(2),
                  option::choice("smoothing", "Its constants are fitted on the validation split",
                                 {"kneser-ney", "add-k", "interpolated"})},
      .objective = ngram_counts()};
}

}  // namespace fg::models
