// Saying a text, by writing the tokens of a codec for sound.
#pragma once

#include "training/media/codec.h"
#include "training/writing/writing.h"

namespace fg {

/// The numbers of a code are whole, from minus this to this.
inline constexpr int largest_speech_code = 2;

/// The data are sounds with their texts. The codec's codes are [batch, time, a few], and each
/// time's numbers are the digits of one token. The `speaker` reads a text and writes those tokens.
Objective speech(Codec codec, WritingModel speaker);

}  // namespace fg
