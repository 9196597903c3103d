#pragma once

#include <set>
#include <string>

#include "core/error.h"

namespace iclab {

// For what would otherwise be said again for each model or task. Only the main thread may call it.
inline void warn_once(const std::string& message) {
  static std::set<std::string> said;
  if (said.insert(message).second) warn(message);
}

}  // namespace iclab
