/* An exported mlp that goes on learning from the words on its standard input, and remembers them in
   a file for the next time:
     fusegrad train mlp names.txt -o run && fusegrad export run --functions train -o exported
     cc -O2 -I exported keep_learning.c exported/model.o -o keep_learning
     ./keep_learning memory.bin < towns.txt */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

enum { most_examples = 100000, steps = 2000 };

static model_workspace workspace;
static int32_t examples[most_examples][MODEL_CONTEXT + 1]; /* a context, and the token after it */
static int count;

/* The letter that `text` starts with, or else the boundary. */
static int32_t token_at(const char* text) {
  for (int32_t token = 0; token < MODEL_TOKENS; ++token) {
    const char* letter = model_spelling(token);
    if (*letter && strncmp(text, letter, strlen(letter)) == 0) return token;
  }
  return MODEL_BOUNDARY;
}

/* A word ends at its first unknown letter. */
static void add_word(const char* word) {
  int32_t window[MODEL_CONTEXT + 1];
  for (int i = 0; i <= MODEL_CONTEXT; ++i) window[i] = MODEL_BOUNDARY;
  while (count < most_examples) {
    memmove(window, window + 1, MODEL_CONTEXT * sizeof *window);
    window[MODEL_CONTEXT] = token_at(word);
    memcpy(examples[count++], window, sizeof window);
    if (window[MODEL_CONTEXT] == MODEL_BOUNDARY) break;
    word += strlen(model_spelling(window[MODEL_CONTEXT]));
  }
}

static int fail(const char* message) { return fprintf(stderr, "error: %s\n", message), 1; }

int main(int argc, char** argv) {
  if (argc != 2) return fail("usage: keep_learning MEMORY < WORDS");
  for (char word[256]; scanf("%255s", word) == 1;) add_word(word);
  if (count == 0) return fail("there are no words to learn");
  if (model_init(&workspace) != 0) return fail("cannot start");
  FILE* memory = fopen(argv[1], "rb");
  if (memory) {
    if (fread(&workspace, MODEL_STATE_BYTES, 1, memory) != 1 || fgetc(memory) != EOF) {
      return fail("that file is not this model's memory");
    }
    fclose(memory);
  }

  for (int step = 0; step <= steps; ++step) {
    for (int row = 0; row < MODEL_BATCH; ++row) {
      const int32_t* example = examples[rand() % count];
      memcpy(workspace.train_ids + row * MODEL_CONTEXT, example, MODEL_CONTEXT * sizeof *example);
      workspace.train_targets[row] = example[MODEL_CONTEXT];
    }
    if (model_train(&workspace, 1) != 0) return fail("a token is out of range");
    if (step % 500 == 0) printf("step %4d  loss %.4f\n", step, workspace.train_loss);
  }
  model_stop(&workspace);

  memory = fopen(argv[1], "wb");
  const int saved = memory && fwrite(&workspace, MODEL_STATE_BYTES, 1, memory) == 1;
  return saved && fclose(memory) == 0 ? 0 : fail("cannot save the memory");
}
