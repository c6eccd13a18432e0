#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "training/source.h"

namespace fg::training {

/// Finds files of one medium, and keeps what they decode to in one array.
class MediaSource : public Source {
 public:
  /// `endings` are those of its files, in lower case. The first is the one that it writes.
  MediaSource(std::string formats, std::vector<std::string> endings)
      : formats_(std::move(formats)), endings_(std::move(endings)) {}

  bool names_files() const override { return true; }
  std::unique_ptr<Inputs> read(const std::string& name, std::span<const Entry> entries,
                               const Settings& settings) const override;
  std::unique_ptr<Inputs> synthesize(const std::string& name, int64_t count, int64_t classes,
                                     const Settings& settings) override;
  /// A file, all of the medium's files below a folder, or those in the rows of a .tsv file.
  std::vector<Entry> entries_of(const std::string& argument,
                                const Settings& settings) const override;
  /// Of a folder, the files in each of its folders, with that folder's name.
  std::vector<Row> rows_of(const std::filesystem::path& file,
                           const Settings& settings) const override;

  const std::string& ending() const { return endings_.front(); }
  /// Writes inputs, each with the elements of `shape`, into one file for people.
  virtual void write(const std::filesystem::path& file,
                     std::span<const std::vector<float>> inputs) const = 0;

 protected:
  /// The elements of `shape`.
  virtual std::vector<float> decode(const std::filesystem::path& file) const = 0;

  /// Calls `visit` with a few hundred of the files, spread evenly: enough to settle a form.
  static void survey(std::span<const Entry> entries,
                     const std::function<void(const std::filesystem::path&)>& visit);
  /// The value that this share of the values is below, or `otherwise` if there are none.
  static double quantile(std::vector<double> values, double share, double otherwise);

 private:
  std::vector<Row> rows_of_classes(const std::filesystem::path& folder) const;
  Array table_for(int64_t count) const;

  std::string formats_;
  std::vector<std::string> endings_;
};

}  // namespace fg::training
