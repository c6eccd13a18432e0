#pragma once

#include "training/source.h"

namespace fg::training {

/// The names of classes, as i32 ids of [batch]. They are learned anew if the data have one that the
/// form lacks.
InputKind label_inputs();

}  // namespace fg::training
