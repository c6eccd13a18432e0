#include "training/language/draw.h"

#include <vector>

#include "ir/error.h"
#include "training/language/draw_in_c.h"

namespace fg::training {

double uniform_draw(uint64_t seed, uint64_t sample, uint64_t position) {
  return fusegrad_uniform(seed, sample, position);
}

int32_t draw_token(std::span<const float> logits, const DrawRule& rule, double uniform) {
  std::vector<FusegradCandidate> room(logits.size());
  const int32_t token =
      fusegrad_draw(logits.data(), logits.size(), {rule.temperature, rule.top_k, rule.top_p},
                    uniform, room.data());
  if (token < 0) fail("the model's predictions are not finite");
  return token;
}

}  // namespace fg::training
