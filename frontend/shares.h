#pragma once

#include <map>
#include <memory>
#include <string>

#include "frontend/array.h"
#include "runtime/ranks.h"

namespace fg {

/// The stored tensors of which each rank has only its own rows. They keep their whole shape, and
/// the other rows take no memory.
class Shares {
 public:
  bool empty() const { return tensors_.empty(); }

  void keep_own_rows(const std::string& name, const Array& array,
                     const std::shared_ptr<runtime::Ranks>& ranks);
  /// Makes a tensor whole on every rank, unless it is already.
  void collect(const std::string& name);
  /// Makes all of them whole on the first rank, until it next takes a step.
  void collect_on_first() const;

 private:
  struct Spread {
    Array array;
    std::shared_ptr<runtime::Ranks> ranks;

    void send_rows_to(int receiver) const;
  };

  std::map<std::string, Spread> tensors_;
};

}  // namespace fg
