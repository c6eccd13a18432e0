#pragma once

#include "training/source.h"

namespace fg::training {

/// The names of classes, as i32 ids of [batch]. A form without "labels" leaves them to be learned.
InputKind label_inputs();

}  // namespace fg::training
