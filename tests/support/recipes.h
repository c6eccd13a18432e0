#pragma once

#include "tests/support/value_pool.h"

namespace fg::testing {

/// Makes one value from earlier ones, in one of the ways that programs do.
Drawn follow_any_recipe(ValuePool& p);

}  // namespace fg::testing
