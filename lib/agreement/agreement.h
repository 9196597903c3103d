#pragma once

#include <functional>
#include <string>

#include "backend/device.h"

namespace iclab {

// How far a device is from the CPU's float64 in one case: the largest difference in an array, over
// that array's largest entry.
struct Disagreement {
  std::string quantity;  // "operation" or "network"
  std::string name;
  Precision precision;
  std::string worst;  // the array that differs most
  double value;
  double bound;
};

// Runs every operation and every network of the cases, forward and backward and in training.
void compare_with_cpu(Device& device, const std::function<void(const Disagreement&)>& report);

}  // namespace iclab
