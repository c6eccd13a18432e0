#include "cli/main.h"

#include "models/models.h"

int main(int argc, char** argv) { return fg::main(argc, argv, fg::models::all()); }
