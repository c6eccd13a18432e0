#include "training/text/pieces.h"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

namespace fg::training {

char32_t first_code_point(std::string_view text) {
  int length = 0;
  UChar32 code_point = 0;
  U8_NEXT_UNSAFE(text.data(), length, code_point);
  return code_point;
}

bool is_space(char32_t code_point) {
  return code_point == 0xFEFF || u_isUWhiteSpace(static_cast<UChar32>(code_point)) != 0;
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && starts_with_space(text)) text.remove_prefix(first_character(text).size());
  while (!text.empty()) {
    size_t last = text.size();
    U8_BACK_1_UNSAFE(text.data(), last);
    if (!starts_with_space(text.substr(last))) break;
    text = text.substr(0, last);
  }
  return text;
}

}  // namespace fg::training
