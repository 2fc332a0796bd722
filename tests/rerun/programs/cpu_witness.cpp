// Prints what a program learns from CPUID, in the situation that its argument names.
#include <cpuid.h>
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

namespace {

void* say(void* = nullptr) {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __cpuid(1, eax, ebx, ecx, edx);
  std::printf("%x avx=%d\n", eax, __builtin_cpu_supports("avx") != 0);
  std::fflush(stdout);
  return nullptr;
}

void in_thread(void* (*work)(void*), void* argument = nullptr) {
  pthread_t thread{};
  pthread_create(&thread, nullptr, work, argument);
  pthread_join(thread, nullptr);
}

void say_apic_ids() {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    if (!CPU_ISSET(core, &allowed) || sched_setaffinity(0, sizeof one, &one) != 0) continue;
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __cpuid(1, eax, ebx, ecx, edx);
    std::printf("%u ", ebx >> 24);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const auto asked = [&](const char* word) { return argc > 1 && std::strcmp(argv[1], word) == 0; };
  if (argc == 1) say();
  if (asked("cores")) say_apic_ids();
  if (asked("family")) {
    in_thread(say);
    if (fork() == 0) _exit(say() != nullptr);
    wait(nullptr);
    in_thread([](void* self) -> void* { _exit(execl(static_cast<char*>(self), "again", nullptr)); }, argv[0]);
  }
  // The constant holds the two bytes of CPUID.
  if (asked("lookalike")) std::printf("%x", 0x11a20f22);
  if (asked("handled")) std::signal(SIGSEGV, [](int) { _exit(42); });
  if (asked("handled")) say();
  if (asked("segfault") || asked("handled")) asm volatile("movl $0, 0");
  if (asked("privileged")) asm volatile("hlt");
  if (asked("avx")) asm volatile("vzeroupper");
}
