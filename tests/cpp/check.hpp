// Registers test cases and checks conditions, so that the C++ tests need only the compiler.
#pragma once

#include <cmath>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace check {

inline std::vector<std::pair<const char*, void (*)()>>& cases() {
  static std::vector<std::pair<const char*, void (*)()>> all;
  return all;
}

inline bool add(const char* name, void (*body)()) noexcept {
  cases().emplace_back(name, body);
  return true;
}

inline void that(bool holds, const std::string& what, const char* file, int line) {
  if (!holds) throw std::logic_error(std::string(file) + ":" + std::to_string(line) + ": " + what);
}

inline void near(double found, double expected, double tolerance, const char* file, int line) {
  if (std::abs(found - expected) <= tolerance) return;
  std::ostringstream what;
  what.precision(15);
  what << found << " is not within " << tolerance << " of " << expected;
  that(false, what.str(), file, line);
}

/// The message of the Error that a call throws, or "" if it throws none.
template <class Error, class Call>
std::string message_of(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace check

#define TEST(name)                                                    \
  void name();                                                        \
  [[maybe_unused]] const bool name##_added = check::add(#name, name); \
  void name()
#define CHECK(...) check::that(__VA_ARGS__, #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_NEAR(...) check::near(__VA_ARGS__, __FILE__, __LINE__)
