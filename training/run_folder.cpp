#include "training/run_folder.h"

#include "ir/error.h"
#include "runtime/ranks.h"
#include "training/text/read.h"

namespace fg::training {
namespace {

constexpr int64_t run_format_version = 1;

bool make_run_folder(const std::filesystem::path& path) {
  std::error_code error;
  const bool created = create_directories(path, error);
  if (error) fail("cannot make the folder '{}': {}", path.string(), error.message());
  return created;
}

}  // namespace

Record read_record(const std::filesystem::path& file) {
  return parse_record(read_bytes(file), file.string());
}

Manifest RunFolder::manifest() const {
  const Record record = read_record(manifest_file());
  try {
    if (record.integer("format_version") != run_format_version) {
      fail("its format is version {}, and this program reads version {}",
           record.integer("format_version"), run_format_version);
    }
    return {record.text("model"), record.record("settings"), record.text("data_fingerprint"),
            record.has("data_file") ? record.text("data_file") : ""};
  } catch (const Error& error) {
    fail("{}: {}", manifest_file().string(), error.what());
  }
}

RunWriter::RunWriter(std::filesystem::path path, Existing existing)
    : RunFolder(std::move(path)), existing_(existing), writes_(runtime::world()->is_first()) {
  if (!writes_) return;
  created_ = make_run_folder(this->path());
  lock_ = runtime::try_lock(this->path());
  const std::string name = this->path().string();
  if (!lock_) fail("another process is writing the run {}", name);
  if (existing != Existing::refuse) runtime::remove_unfinished_files(this->path());
  if (is_empty(this->path())) return;
  if (!holds_run()) fail("{} is not empty and holds no run: choose another folder with -o", name);
  if (existing == Existing::refuse) {
    fail("{} already holds a run: pass --resume to continue it or --replace to start over", name);
  }
}

RunWriter::~RunWriter() {
  std::error_code not_empty;
  if (created_) remove(path(), not_empty);
}

void RunWriter::begin(const Manifest& manifest, const Record& vocabulary) const {
  if (!writes_) return;
  if (existing_ == Existing::replace) {
    for (const auto& file : {resume_file(), model_file(), metrics_file(), report_file()}) {
      remove(file);
    }
  }
  const Record record = {{"format_version", run_format_version},
                         {"model", manifest.model},
                         {"settings", manifest.settings},
                         {"data_fingerprint", manifest.data_fingerprint},
                         {"data_file", manifest.data_file}};
  // The manifest comes first, since it is what marks the folder as one that may be resumed.
  runtime::replace_file(manifest_file(), to_json(record, true) + "\n");
  runtime::replace_file(vocabulary_file(), to_json(vocabulary) + "\n");
}

void RunWriter::write_metrics(std::string_view lines) const {
  if (writes_) runtime::replace_file(metrics_file(), lines);
}

std::filesystem::path default_run_path(const std::string& name, Existing existing) {
  const auto numbered = [&name](int number) {
    return std::filesystem::path("runs") / (number > 1 ? fmt::format("{}-{}", name, number) : name);
  };
  int free = 1;
  while (exists(numbered(free))) ++free;
  return numbered(existing == Existing::refuse ? free : free - 1);
}

}  // namespace fg::training
