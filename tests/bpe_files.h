#pragma once

#include <fmt/core.h>

#include "tests/scratch_folder.h"

namespace fg::testing {

/// A made-up vocabulary in GPT-2's files: a byte's id is its value, and the merges follow.
inline void write_bpe_files(const ScratchFolder& folder) {
  std::string json = "{";
  for (int byte = 0, substitute = 256; byte < 256; ++byte) {
    const bool hidden = byte <= 32 || (byte >= 127 && byte <= 160) || byte == 173;
    json += fmt::format(R"("\u{:04x}": {}, )", hidden ? substitute++ : byte, byte);
  }
  for (int id = 256; const char* token : {"bc", "ab", "aa", "Ġa", "abc", "ĠĠ", "'s", "a1"}) {
    json += fmt::format(R"("{}": {}, )", token, id++);
  }
  folder.write("vocab.json", json + R"("<|endoftext|>": 264})");
  folder.write("merges.txt", "#version: 0.2\nb c\na b\na a\nĠ a\na bc\nĠ Ġ\n' s\na 1\n");
}

}  // namespace fg::testing
