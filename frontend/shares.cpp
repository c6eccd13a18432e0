#include "frontend/shares.h"

#include "ir/partition.h"
#include "runtime/platform.h"

namespace fg {
namespace {

std::span<std::byte> bytes_of_rows(const Array& array, ir::Share rows) {
  const size_t row_bytes = array.bytes().size() / array.shape()[0];
  return array.bytes().subspan(rows.first * row_bytes, rows.count * row_bytes);
}

}  // namespace

void Shares::keep_own_rows(const std::string& name, const Array& array,
                           const std::shared_ptr<runtime::Ranks>& ranks) {
  tensors_.try_emplace(name, Spread{array, ranks});
  const int64_t rows = array.shape()[0];
  const ir::Partition partition{.rank = ranks->rank(), .ranks = ranks->count()};
  const auto [first, count] = partition.computed_share_of(rows);
  runtime::release_pages(bytes_of_rows(array, {0, first}));
  runtime::release_pages(bytes_of_rows(array, {first + count, rows - first - count}));
}

void Shares::collect(const std::string& name) {
  if (const auto tensor = tensors_.extract(name)) {
    tensor.mapped().send_rows_to(runtime::Ranks::everyone);
  }
}

void Shares::collect_on_first() const {
  for (const auto& [name, tensor] : tensors_) tensor.send_rows_to(0);
}

void Shares::Spread::send_rows_to(int receiver) const {
  for (int owner = 0; owner < ranks->count(); ++owner) {
    const ir::Partition partition{.rank = owner, .ranks = ranks->count()};
    ranks->copy(bytes_of_rows(array, partition.share_of(array.shape()[0])), owner, receiver);
  }
}

}  // namespace fg
