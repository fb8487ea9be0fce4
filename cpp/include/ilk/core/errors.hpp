// The core never prints or aborts: a caller's mistake is a std::invalid_argument.
#pragma once

#include <sstream>
#include <stdexcept>

namespace ilk {

/// Throws std::invalid_argument, with the parts as its message, unless the condition holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (condition) return;
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

}  // namespace ilk
