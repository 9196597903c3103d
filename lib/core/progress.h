#pragma once

#include <optional>
#include <string_view>

#include "core/index.h"

namespace iclab {

// Where long work says how far it is. The base class shows nothing.
class Progress {
 public:
  virtual ~Progress() = default;
  // Cheap enough to call at every step. A total of 0 is unknown.
  virtual void update(std::string_view /*unit*/, Index /*done*/, Index /*total*/,
                      std::optional<double> /*loss*/) {}
  // Called before anything else is written to the terminal.
  virtual void clear() {}
};

}  // namespace iclab
