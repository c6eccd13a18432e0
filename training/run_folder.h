// The files of a run. docs/run-format.md describes them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "runtime/platform.h"
#include "training/record.h"

namespace fg::training {

/// What run.json holds.
struct Manifest {
  std::string model;
  Settings settings;
  std::string data_fingerprint;
  std::string data_file;  // where it was, unless that was a pipe
};

Record read_record(const std::filesystem::path& file);

class RunFolder {
 public:
  explicit RunFolder(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path manifest_file() const { return path_ / "run.json"; }
  std::filesystem::path vocabulary_file() const { return path_ / "vocabulary.json"; }
  std::filesystem::path model_file() const { return path_ / "model.safetensors"; }
  std::filesystem::path resume_file() const { return path_ / "resume.safetensors"; }
  std::filesystem::path metrics_file() const { return path_ / "metrics.jsonl"; }
  std::filesystem::path report_file() const { return path_ / "report.html"; }

  bool holds_run() const { return exists(manifest_file()); }
  /// Fails if the format is another version's.
  Manifest manifest() const;

 private:
  std::filesystem::path path_;
};

/// What to do with a run that is already in the folder.
enum class Existing : uint8_t { refuse, resume, replace };

/// A run's folder, which no other process can write meanwhile. Of several ranks the first writes
/// it, and the others only read it to resume.
class RunWriter : public RunFolder {
 public:
  /// Makes and locks the folder. Nothing that is in it changes before `begin`.
  RunWriter(std::filesystem::path path, Existing existing);
  /// Removes a folder that it made but never wrote to.
  ~RunWriter();
  RunWriter(const RunWriter&) = delete;
  RunWriter& operator=(const RunWriter&) = delete;

  bool resumes() const { return existing_ == Existing::resume && holds_run(); }
  void begin(const Manifest& manifest, const Record& vocabulary) const;
  void write_metrics(std::string_view lines) const;

 private:
  Existing existing_;
  bool writes_;
  bool created_ = false;
  runtime::Lock lock_;
};

/// The first of runs/NAME, runs/NAME-2 and so on that is free, or else the last that is taken.
std::filesystem::path default_run_path(const std::string& name, Existing existing);

}  // namespace fg::training
