// A hint about large arrays that are written once, whose page faults can cost more than their sums.
#pragma once

#include <cstdint>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace ilk {

/// Asks for huge pages under an array that has not been touched yet, as NumPy does for its own.
template <class Dense>
void prefer_huge_pages([[maybe_unused]] Dense& array) {
#ifdef MADV_HUGEPAGE
  constexpr std::uintptr_t kHugePage = 2 << 20;
  const auto bytes = static_cast<std::uintptr_t>(array.size()) * sizeof(*array.data());
  if (bytes < 2 * kHugePage) return;
  const std::uintptr_t skipped = -reinterpret_cast<std::uintptr_t>(array.data()) % kHugePage;
  madvise(reinterpret_cast<char*>(array.data()) + skipped,
          (bytes - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace ilk
