/* How a token is chosen from logits. This is C, so that the command and the programs that embed an
   exported model draw with the same code. */
#ifndef FUSEGRAD_DRAW_IN_C_H
#define FUSEGRAD_DRAW_IN_C_H

#include <math.h>
#include <stdint.h>

struct FusegradRule {
  double temperature; /* divides the logits; 0 takes the likeliest token */
  int64_t top_k;      /* keeps the k likeliest; 0 keeps all */
  double top_p;       /* of those, keeps the fewest that together have this probability */
};

struct FusegradCandidate {
  double weight;
  int32_t token;
};

/* One step of SplitMix64. */
static inline uint64_t fusegrad_mix(uint64_t x) {
  x += 0x9E3779B97F4A7C15U;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBU;
  return x ^ (x >> 31);
}

/* A number in [0, 1) that depends only on its arguments, so that a sample does not change with how
   many are drawn beside it. */
static inline double fusegrad_uniform(uint64_t seed, uint64_t sample, uint64_t position) {
  const uint64_t bits = fusegrad_mix(fusegrad_mix(fusegrad_mix(seed) ^ sample) ^ position);
  return ldexp((double)(bits >> 11), -53);
}

static inline int fusegrad_is_likelier(struct FusegradCandidate a, struct FusegradCandidate b) {
  return a.weight != b.weight ? a.weight > b.weight : a.token < b.token;
}

/* Puts `candidate` at or below the place `hole` of a heap that grows backward from its root. */
static inline void fusegrad_sift(struct FusegradCandidate* root, int64_t size, int64_t hole,
                                 struct FusegradCandidate candidate) {
  for (int64_t child = 2 * hole + 1; child < size; hole = child, child = 2 * hole + 1) {
    if (child + 1 < size && fusegrad_is_likelier(root[-child - 1], root[-child])) ++child;
    if (!fusegrad_is_likelier(root[-child], candidate)) break;
    root[-hole] = root[-child];
  }
  root[-hole] = candidate;
}

/* Sorts the likeliest to the front, until there are `most` or they weigh more than `enough`.
   Returns how many that is. */
static inline int64_t fusegrad_take(struct FusegradCandidate* all, int64_t count, int64_t most,
                                    double enough) {
  struct FusegradCandidate* root = all + count - 1;
  int64_t taken = 0;
  for (int64_t i = count / 2; i >= 0; --i) fusegrad_sift(root, count, i, root[-i]);
  for (; taken < most && enough >= 0; ++taken) {
    const struct FusegradCandidate likeliest = *root;
    fusegrad_sift(root, count - taken - 1, 0, all[taken]);
    all[taken] = likeliest;
    enough -= likeliest.weight;
  }
  return taken;
}

static inline double fusegrad_weight(const struct FusegradCandidate* all, int64_t count) {
  double total = 0;
  for (int64_t i = 0; i < count; ++i) total += all[i].weight;
  return total;
}

/* The token at the quantile `uniform` of the distribution that `rule` makes of the logits, or -1 if
   they are not finite. `room` has a place for each. */
static inline int32_t fusegrad_draw(const float* logits, int32_t tokens, struct FusegradRule rule,
                                    double uniform, struct FusegradCandidate* room) {
  int32_t best = 0;
  int64_t count = 0, chosen = 0;
  for (int32_t token = 0; token < tokens; ++token) {
    if (isnan(logits[token])) return -1;
    if (logits[token] > logits[best]) best = token;
  }
  if (!isfinite(logits[best])) return -1;
  if (!(rule.temperature > 0)) return best;

  for (int32_t token = 0; token < tokens; ++token) {
    room[count].weight = exp((logits[token] - logits[best]) / rule.temperature);
    room[count].token = token;
    if (room[count].weight > 0) ++count;
  }
  if (rule.top_k > 0 && rule.top_k < count) {
    count = fusegrad_take(room, count, rule.top_k, HUGE_VAL);
  }
  if (rule.top_p < 1) {
    count = fusegrad_take(room, count, count, rule.top_p * fusegrad_weight(room, count));
  }
  for (double rest = uniform * fusegrad_weight(room, count); chosen + 1 < count; ++chosen) {
    rest -= room[chosen].weight;
    if (rest < 0) break;
  }
  return room[chosen].token;
}

#endif
