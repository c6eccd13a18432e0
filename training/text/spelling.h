// The punctuation and the case of words.
#pragma once

#include <string>
#include <string_view>

namespace fg::training {

/// Stands on the side of a mark where the text had no space.
inline constexpr std::string_view joiner = "\uFFED";

/// Whether a word starts or ends with punctuation, and is not all of it.
bool has_attached_punctuation(std::string_view text);
/// Makes a word of each such mark, with `sign` on the side that touched.
std::string detach_punctuation(std::string_view text, std::string_view sign);
/// Undoes that, for the sign `joiner`.
std::string attach_punctuation(std::string_view text);

std::string lower_case(std::string_view text);

}  // namespace fg::training
