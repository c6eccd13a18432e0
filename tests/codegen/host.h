/* `receive` and `send` for the test programs that host exported code. Freestanding on AArch64 it
   also stands in for the C library, so that no library for that processor is needed. */
#include <stddef.h>

#if __STDC_HOSTED__
#include <stdio.h>

size_t receive(void* bytes, size_t size) { return fread(bytes, 1, size, stdin); }
size_t send(void* bytes, size_t size) { return fwrite(bytes, 1, size, stdout); }
#else
enum { linux_read = 63, linux_write = 64, linux_exit = 93 };

static long system_call(long number, long first, void* second, size_t third) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = first;
  register void* x1 __asm__("x1") = second;
  register size_t x2 __asm__("x2") = third;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
  return x0;
}

size_t receive(void* bytes, size_t size) { return system_call(linux_read, 0, bytes, size); }
size_t send(void* bytes, size_t size) { return system_call(linux_write, 1, bytes, size); }

void* memset(void* to, int byte, size_t size) {
  while (size--) ((char*)to)[size] = (char)byte;
  return to;
}

void* memcpy(void* to, const void* from, size_t size) {
  while (size--) ((char*)to)[size] = ((const char*)from)[size];
  return to;
}

int main(void);
void _start(void) { system_call(linux_exit, main(), NULL, 0); }
#endif
