// Inputs that are files of pictures or of sound. A data set of them is a folder of class folders,
// or a file of rows that each name one.
#pragma once

#include "training/source.h"

namespace fg {

/// In lower case.
inline const std::vector<std::string> picture_endings = {".png", ".jpg", ".jpeg", ".jfif"};
inline const std::vector<std::string> sound_endings = {".wav", ".flac"};

/// PNG and JPEG files, as f32 [batch, size, size, channels] from 0 to 1.
InputKind picture_inputs();

/// WAV and FLAC files, as log-mel spectrograms of f32 [batch, frames, bands]. A level is 1 at the
/// loudest of its clip and 0 for silence, which also pads the end.
InputKind sound_inputs(int64_t default_bands = 40);

}  // namespace fg
