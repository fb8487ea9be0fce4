// The best instruction set that this processor and its operating system support.
#pragma once

namespace ilk::bindings {

/// "v4" (AVX-512), "v3" (AVX2 and FMA) or "baseline".
inline const char* cpu_level() {
#if defined(__x86_64__) && defined(__GNUC__)
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")))
    return "baseline";
  if (!(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")))
    return "v3";
  return "v4";
#else
  return "baseline";
#endif
}

}  // namespace ilk::bindings
