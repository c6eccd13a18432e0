// The DSL, and what it takes to give one's own model the whole command line.
#pragma once

#include "cli/main.h"
#include "fusegrad/fusegrad.h"
#include "training/language/objectives.h"
#include "training/media/diffusion.h"
#include "training/media/sources.h"
#include "training/media/speech.h"
#include "training/paired/classification.h"
