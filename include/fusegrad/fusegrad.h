// The whole DSL. docs/dsl.md is its manual.
#pragma once

#include "frontend/export.h"
#include "frontend/graph.h"
#include "frontend/module.h"
#include "frontend/nn.h"
#include "frontend/ops.h"
#include "frontend/optimize.h"
#include "frontend/program.h"
#include "frontend/random.h"
#include "frontend/routing.h"
