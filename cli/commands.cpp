#include <iostream>
#include <new>

#include "cli/command.h"
#include "cli/main.h"
#include "runtime/platform.h"

namespace fg {

int main(int argc, const char* const* argv, const Models& models) {
  runtime::reserve_standard_streams();
  try {
    const std::vector<cli::Command> commands = {
        cli::train_command(),        cli::eval_command(models),   cli::sample_command(models),
        cli::lr_find_command(),      cli::sweep_command(),        cli::embeddings_command(),
        cli::report_command(models), cli::export_command(models), cli::bench_command(),
        cli::inspect_command(),      cli::opt_command(),
    };
    const int status = cli::dispatch(argc, argv, commands, models);
    if (status == 0 && !std::cout.flush()) fail("could not write to standard output");
    return status;
  } catch (const std::bad_alloc&) {
    std::cerr << "error: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << "\n";
  }
  return 1;
}

}  // namespace fg
