// The few instructions that differ between x86-64 and AArch64.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#elif !defined(__aarch64__)
#error "fusegrad runs on x86-64 and AArch64"
#endif

namespace fg::runtime {

inline constexpr uint64_t x86_flush_bits = 0x8040;       // flush to zero, denormals are zero
inline constexpr uint64_t aarch64_flush_bits = 1 << 24;  // FPCR.FZ covers inputs and results

#if defined(__x86_64__)
inline constexpr uint64_t flush_denormals_bits = x86_flush_bits;
inline uint64_t float_mode() { return _mm_getcsr(); }
inline void set_float_mode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
inline void spin_pause() { _mm_pause(); }
#else
inline constexpr uint64_t flush_denormals_bits = aarch64_flush_bits;
inline uint64_t float_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
inline void set_float_mode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
inline void spin_pause() { asm volatile("isb"); }  // `yield` takes no time on most cores
#endif

/// While this lives, the thread treats denormals as zero: they take a hundred times as long.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(float_mode()) { set_float_mode(saved_ | flush_denormals_bits); }
  FlushDenormals(const FlushDenormals&) = delete;
  ~FlushDenormals() { set_float_mode(saved_); }

 private:
  uint64_t saved_;
};

}  // namespace fg::runtime
