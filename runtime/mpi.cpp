// Open MPI is loaded at run time, so neither the build nor a start without mpirun needs it. The
// declarations follow its mpi.h, in which every handle is a pointer and predefined ones are
// symbols.
#include "runtime/mpi.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "runtime/platform.h"

namespace fg::runtime {
namespace {

using MpiHandle = void*;

struct OpenMpi {
  /// Converts to the type of whichever member it initializes.
  struct Symbol {
    void* address;
    template <class T>
    operator T*() const {
      return reinterpret_cast<T*>(address);
    }
  };

  Symbol find(const char* name) const {
    void* address = library(name);
    if (!address) throw std::runtime_error(std::string("Open MPI lacks ") + name);
    return {address};
  }

  static constexpr int thread_funneled = 1, any_source = -1;
  static constexpr uintptr_t in_place = 1;

  std::function<void*(const char*)> library = load_library("libmpi.so.40");
  MpiHandle world = find("ompi_mpi_comm_world"), byte = find("ompi_mpi_byte");
  std::array<MpiHandle, 2> combines = {find("ompi_mpi_op_sum"), find("ompi_mpi_op_max")};
  std::array<MpiHandle, 4> elements = {find("ompi_mpi_int32_t"), find("ompi_mpi_uint32_t"),
                                       find("ompi_mpi_int64_t"), find("ompi_mpi_float")};

  int (*init_thread)(int*, char***, int, int*) = find("MPI_Init_thread");
  int (*finalize)() = find("MPI_Finalize");
  int (*all_reduce)(uintptr_t, void*, int, MpiHandle, MpiHandle, MpiHandle) = find("MPI_Allreduce");
  int (*broadcast)(void*, int, MpiHandle, int, MpiHandle) = find("MPI_Bcast");
  int (*send)(const void*, int, MpiHandle, int, int, MpiHandle) = find("MPI_Send");
  int (*receive)(void*, int, MpiHandle, int, int, MpiHandle, void*) = find("MPI_Recv");
  int (*start_send)(const void*, int, MpiHandle, int, int, MpiHandle,
                    MpiHandle*) = find("MPI_Isend");
  int (*probe)(int, int, MpiHandle, int*, void*) = find("MPI_Iprobe");
};

/// MPI counts in ints.
void for_each_message(std::span<std::byte> bytes, const auto& pass) {
  constexpr size_t longest = size_t{1} << 30;
  for (size_t start = 0; start < bytes.size(); start += longest) {
    pass(bytes.data() + start, static_cast<int>(std::min(longest, bytes.size() - start)));
  }
}

/// No call's status is read, because by default an error of MPI's ends the job.
class MpiRanks final : public Ranks {
 public:
  MpiRanks(int rank, int count) : Ranks(rank, count) {
    int provided = 0;
    mpi_.init_thread(nullptr, nullptr, OpenMpi::thread_funneled, &provided);
    // Finalizing waits for all ranks. A failed one just leaves, and mpirun then ends the rest.
    at_successful_exit(mpi_.finalize);
  }

  void combine(Combine how, Element element, std::span<std::byte> bytes) override {
    const int width = element == Element::i64 ? 8 : 4;
    for_each_message(bytes, [&](std::byte* data, int size) {
      mpi_.all_reduce(OpenMpi::in_place, data, size / width,
                      mpi_.elements[static_cast<size_t>(element)],
                      mpi_.combines[static_cast<size_t>(how)], mpi_.world);
    });
  }

  void copy(std::span<std::byte> bytes, int from, int to) override {
    if (from == to) return;
    for_each_message(bytes, [&](std::byte* data, int size) {
      if (to == everyone) {
        mpi_.broadcast(data, size, mpi_.byte, from, mpi_.world);
      } else if (rank() == from) {
        mpi_.send(data, size, mpi_.byte, to, copy_tag, mpi_.world);
      } else if (rank() == to) {
        mpi_.receive(data, size, mpi_.byte, from, copy_tag, mpi_.world, nullptr);
      }
    });
  }

  /// A failed rank silences those above it at once, and those below once it has waited in vain to
  /// hear from one of them.
  bool speaks_for_failure() override {
    using namespace std::chrono_literals;
    silence(rank() + 1, count());
    if (is_silenced_within(is_first() ? 50ms : 500ms)) {
      std::this_thread::sleep_for(5s);  // leaving would have mpirun end the speaker too soon
      return false;
    }
    silence(0, rank());
    is_silenced_within(50ms);  // notices travel only while their sender calls MPI
    return true;
  }

 private:
  static constexpr int copy_tag = 1, failure_tag = 2;

  void silence(int first, int end) const {
    for (int other = first; other < end; ++other) {
      MpiHandle request = nullptr;
      mpi_.start_send(nullptr, 0, mpi_.byte, other, failure_tag, mpi_.world, &request);
    }
  }

  bool is_silenced_within(std::chrono::milliseconds time) const {
    int heard = 0;
    for (int64_t look = 0; heard == 0 && look < time.count(); ++look) {
      mpi_.probe(OpenMpi::any_source, failure_tag, mpi_.world, &heard, nullptr);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return heard != 0;
  }

  OpenMpi mpi_;
};

int launcher_number(const char* name) {
  const char* text = std::getenv(name);
  return text ? static_cast<int>(std::strtol(text, nullptr, 10)) : 0;
}

/// Unless told otherwise, mpirun binds each of one or two ranks to a single core.
bool has_default_binding() {
  constexpr std::array choices{"OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_hwloc_base_cpu_set",
                               "OMPI_MCA_rmaps_base_mapping_policy", "OMPI_MCA_orte_rankfile"};
  return launcher_number("OMPI_MCA_orte_bound_at_launch") != 0 &&
         std::ranges::none_of(choices, [](const char* name) { return std::getenv(name); });
}

}  // namespace

std::shared_ptr<Ranks> join_launched_ranks() {
  const int count = launcher_number("OMPI_COMM_WORLD_SIZE");
  if (count < 1) return nullptr;
  share_cores(std::max(1, launcher_number("OMPI_COMM_WORLD_LOCAL_SIZE")), has_default_binding());
  if (count == 1) return nullptr;
  // Open MPI knows nothing of CPU quotas, under which a rank that spins starves the one it awaits.
  setenv("OMPI_MCA_mpi_yield_when_idle", "1", 0);
  return std::make_shared<MpiRanks>(launcher_number("OMPI_COMM_WORLD_RANK"), count);
}

}  // namespace fg::runtime
