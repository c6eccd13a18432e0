#pragma once

#include "training/model.h"

namespace fg {

/// The whole command line, with every subcommand, for these models. Returns the exit status.
int main(int argc, const char* const* argv, const Models& models);

}  // namespace fg
