// From bytes as people save them to clean text: valid UTF-8 with no byte-order mark.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "training/text/vocabulary.h"

namespace fg::training {

/// Everything in a file or a pipe, up to 2 GB. Fails with the name and the reason.
std::string read_bytes(const std::filesystem::path& file);

/// Decodes from `encoding`, or from what a byte-order mark says, and turns CR and CRLF into LF.
/// Invalid bytes fail with `source` and the line.
std::string decode_text(std::string_view bytes, const std::string& encoding,
                        std::string_view source);

/// Composes letters (NFC) and turns Unicode's own line ends into LF. Text for BPE stays as it is,
/// because those vocabularies were made that way.
std::string normalize(std::string text, TokenKind kind);

}  // namespace fg::training
