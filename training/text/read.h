// From bytes as people save them to clean text: valid UTF-8 with no byte-order mark.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "training/text/vocabulary.h"

namespace fg::training {

/// Everything in a file or a pipe. Fails with the name and the reason.
std::string read_bytes(const std::filesystem::path& file);

/// Decodes from `encoding`, or from what a byte-order mark says, and ends every line with "\n".
/// Invalid bytes fail with `source` and the line.
std::string decode_text(std::string bytes, const std::string& encoding, std::string_view source);

/// Composes letters (NFC), except for BPE, whose vocabularies were made without that.
std::string normalize(std::string text, TokenKind kind);

}  // namespace fg::training
