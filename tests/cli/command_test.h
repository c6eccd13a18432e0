// Runs the built programs as a user would, in a scratch folder.
#pragma once

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "tests/scratch_folder.h"
#include "training/record.h"

namespace fg::testing {

struct Outcome {
  int status = 0;  // as a shell reports it
  std::string out, err;
};

class CommandTest : public ::testing::Test {
 protected:
  struct Process {
    pid_t id;
    std::string name;
  };

  /// Words in which the first letter decides the rest, and a text made of them.
  void SetUp() override {
    std::string words;
    for (int i = 0; i < 20; ++i) words += "abc\nbad\ncab\ndeed\ned\n";
    folder.write("words.txt", words);
  }

  /// `arguments` are in the shell's syntax, and `before` may set limits or variables.
  Process start(const std::string& arguments, const std::string& before = "") {
    const std::string name = "process-" + std::to_string(processes_++);
    const std::string line = "cd '" + folder.path().string() + "'; exec >" + name + ".out 2>" +
                             name + ".err; " + before + " exec '" + program + "' " + arguments;
    const pid_t id = fork();
    if (id == 0) _exit(execl("/bin/sh", "sh", "-c", line.c_str(), nullptr));
    return {id, name};
  }

  Outcome finish(const Process& process) {
    int status = 0;
    waitpid(process.id, &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
            folder.read(process.name + ".out"), folder.read(process.name + ".err")};
  }

  Outcome run(const std::string& arguments, const std::string& before = "") {
    return finish(start(arguments, before));
  }

  /// What a command that must succeed prints under --json.
  Record report(const std::string& arguments) {
    const Outcome outcome = run(arguments + " --json");
    EXPECT_EQ(outcome.status, 0) << arguments << "\n" << outcome.err;
    return parse_record(outcome.out, "the output of " + arguments);
  }

  /// The command must fail cleanly, with one message that has each part.
  void expect_refusal(const std::string& arguments, const std::vector<std::string>& parts) {
    const Outcome outcome = run(arguments);
    SCOPED_TRACE(arguments);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out, "");
    const std::string message =
        outcome.err.substr(std::min(outcome.err.find("error: "), outcome.err.size()));
    EXPECT_EQ(std::ranges::count(message, '\n'), 1) << outcome.err;
    for (const std::string& part : parts) EXPECT_THAT(message, ::testing::HasSubstr(part));
  }

  void wait_for(const std::string& file) {
    for (int i = 0; i < 60'000 && !exists(folder / file); ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  ScratchFolder folder;
  std::string program = FUSEGRAD_COMMAND;

 private:
  int processes_ = 0;
};

inline const std::string tiny_mlp =
    "train mlp words.txt --context 3 --embedding 4 --hidden 8 --batch 8 --lr 0.05 ";
inline const std::string tiny_gpt =
    "train gpt words.txt --embedding 8 --layers 1 --heads 2 --batch 4 --lr 0.02 ";

}  // namespace fg::testing
