/* A name generator with the model inside it. It needs nothing but the C library:
     fusegrad train mlp names.txt -o run && fusegrad export run -o exported
     cc -O2 -I exported generate_names.c exported/model.o -lm -o generate_names
     ./generate_names 10 42      prints what `fusegrad sample run --count 10 --seed 42` does */
#include <stdio.h>
#include <stdlib.h>

#include "model.h"

enum { longest = 200 };

static model_workspace workspace;
static model_sampler sampler;

int main(int argc, char** argv) {
  const uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : 10;
  sampler.seed = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
  sampler.rule = (struct FusegradRule){.temperature = 1, .top_k = 0, .top_p = 1};
  sampler.length = longest;
  if (model_init(&workspace) != 0) return 1;

  for (uint64_t index = 0; index < count; ++index) {
    int32_t tokens[longest];
    const int64_t length = model_sample(&workspace, &sampler, index, tokens, 0);
    if (length < 0) return 1;
    for (int64_t i = 0; i < length; ++i) {
      printf("%s%s", i > 0 ? MODEL_SEPARATOR : "", model_spelling(tokens[i]));
    }
    putchar('\n');
  }
  model_stop(&workspace);
  return 0;
}
