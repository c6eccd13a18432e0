#include "training/text/read.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "ir/error.h"
#include "training/text/pieces.h"

namespace fg::training {
namespace {

/// Token positions and ICU's lengths are 32-bit.
constexpr size_t max_text_bytes = 2'000'000'000;

using TextChunk = std::array<char, 1 << 16>;

void check_text_size(size_t bytes, std::string_view source) {
  if (bytes > max_text_bytes) fail("{} is larger than the limit of 2 GB", source);
}

icu::LocalUConverterPointer open_converter(const std::string& encoding) {
  UErrorCode status = U_ZERO_ERROR;
  icu::LocalUConverterPointer converter(ucnv_open(encoding.c_str(), &status));
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                      &status);
  if (U_FAILURE(status)) fail("--encoding {} is not a known encoding", encoding);
  return converter;
}

/// Appends UTF-8 to `text`, up to the first invalid bytes, and returns whether there were none.
bool convert_to_utf8(std::string_view bytes, const std::string& encoding, std::string& text) {
  const auto from = open_converter(encoding);
  const auto to = open_converter("UTF-8");
  std::array<UChar, 4096> pivot;
  UChar* pivot_begin = pivot.data();
  UChar* pivot_end = pivot.data();
  const char* next = bytes.data();
  UErrorCode status = U_ZERO_ERROR;
  do {
    TextChunk chunk;
    char* end = chunk.data();
    status = U_ZERO_ERROR;
    ucnv_convertEx(to.getAlias(), from.getAlias(), &end, chunk.data() + chunk.size(), &next,
                   bytes.data() + bytes.size(), pivot.data(), &pivot_begin, &pivot_end,
                   pivot.data() + pivot.size(), /*reset=*/false, /*flush=*/true, &status);
    text.append(chunk.data(), end);
  } while (status == U_BUFFER_OVERFLOW_ERROR);
  icu::UnicodeString(pivot_begin, pivot_end - pivot_begin).toUTF8String(text);
  return U_SUCCESS(status);
}

/// Replaces, in place, every `line_end` by LF.
void replace_line_end(std::string& text, std::string_view line_end) {
  size_t found = text.find(line_end);
  if (found == std::string::npos) return;
  char* out = text.data() + found;
  while (found != std::string::npos) {
    const size_t line = found + line_end.size();
    found = text.find(line_end, line);
    *out++ = '\n';
    out = std::copy(text.data() + line, text.data() + std::min(found, text.size()), out);
  }
  text.resize(out - text.data());
}

}  // namespace

std::string read_bytes(const std::filesystem::path& file) {
  const std::unique_ptr<FILE, int (*)(FILE*)> in(std::fopen(file.c_str(), "rb"), std::fclose);
  if (!in) fail("cannot read {}: {}", file.string(), std::strerror(errno));
  std::string bytes;
  if (std::filesystem::is_regular_file(file)) {
    check_text_size(std::filesystem::file_size(file), file.string());
    bytes.reserve(std::filesystem::file_size(file));
  }
  for (TextChunk chunk; std::feof(in.get()) == 0;) {
    const size_t count = std::fread(chunk.data(), 1, chunk.size(), in.get());
    if (std::ferror(in.get()) != 0) fail("cannot read {}: {}", file.string(), std::strerror(errno));
    check_text_size(bytes.size() + count, file.string());
    bytes.append(chunk.data(), count);
  }
  return bytes;
}

std::string decode_text(std::string_view bytes, const std::string& encoding,
                        std::string_view source) {
  UErrorCode status = U_ZERO_ERROR;
  int32_t mark = 0;
  const char* marked = ucnv_detectUnicodeSignature(bytes.data(), bytes.size(), &mark, &status);
  const std::string actual = marked != nullptr ? marked : encoding;

  std::string text;
  text.reserve(bytes.size());
  const bool valid = bytes.empty() || convert_to_utf8(bytes.substr(mark), actual, text);
  check_text_size(text.size(), source);
  for (const char* line_end : {"\r\n", "\r"}) replace_line_end(text, line_end);

  // No text holds a NUL, but binary files and UTF-16 without its mark do.
  const size_t nul = text.find('\0');
  if (!valid || nul != std::string::npos) {
    fail("{}, line {}: this is not {} text{}", source, line_at(text, nul), actual,
         marked != nullptr ? "" : "; --encoding names another encoding, such as windows-1252");
  }
  return text;
}

std::string normalize(std::string text, TokenKind kind) {
  if (kind == TokenKind::bpe) return text;
  for (const char* line_end : {"\u0085", "\u2028", "\u2029"}) replace_line_end(text, line_end);

  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* nfc = icu::Normalizer2::getNFCInstance(status);
  ensure(U_SUCCESS(status), "ICU has its data");
  if (nfc->isNormalizedUTF8(text, status) != 0) return text;
  std::string composed;
  icu::StringByteSink sink(&composed, text.size());
  nfc->normalizeUTF8(0, text, sink, nullptr, status);
  ensure(U_SUCCESS(status), "valid text can be composed");
  return composed;
}

}  // namespace fg::training
