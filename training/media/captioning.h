#pragma once

#include "training/writing/writing.h"

namespace fg {

/// Writes texts for `picture_inputs()`, or for `sound_inputs()` if the data are sounds.
Objective captioning(const WritingModel& forward);

}  // namespace fg
