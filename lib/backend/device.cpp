#include "backend/device.h"

#include <cstdlib>

#include "core/error.h"
#include "core/text.h"

namespace iclab {
namespace {

Device* chosen_device = nullptr;

Device& device_named(const std::string& name) {
  if (name == "cpu") return cpu_device();
  if (name == "emulated") return emulated_device();
  fail_unknown("device", name, {"cpu", "emulated"});
}

}  // namespace

Device& default_device() { return chosen_device != nullptr ? *chosen_device : cpu_device(); }

void choose_default_device(const std::string& name) {
  const char* variable = std::getenv("ICLAB_DEVICE");
  if (name.empty() && (variable == nullptr || *variable == '\0')) return;
  chosen_device = at_place(name.empty() ? "ICLAB_DEVICE" : "--device",
                           [&] { return &device_named(name.empty() ? variable : name); });
}

}  // namespace iclab
