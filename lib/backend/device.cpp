#include "backend/device.h"

#include <cstdlib>
#include <map>

#include "backend/gpu/gpu_device.h"
#include "core/error.h"
#include "core/options.h"
#include "core/text.h"

namespace iclab {
namespace {

Device* chosen_device = nullptr;

// Devices are never closed, since memory on them may be released at any time up to the exit.
Device& opened(const std::string& plug_in, int gpu_number, Math math) {
  static auto& devices = *new std::map<std::tuple<std::string, int, Math>, std::unique_ptr<Device>>;
  std::unique_ptr<Device>& device = devices[{plug_in, gpu_number, math}];
  if (!device) device = make_gpu_device(open_runtime(plug_in, gpu_number), math);
  return *device;
}

Device& device_named(const std::string& name, Math math) {
  if (name == "cpu") return cpu_device();
  if (name == "cuda" || name == "emulated") return opened(name, 0, math);
  const std::string number = name.starts_with("cuda:") ? name.substr(5) : "";
  if (number.empty() || number.size() > 4 ||
      number.find_first_not_of("0123456789") != std::string::npos)
    fail_unknown("device", name, {"cpu", "cuda", "cuda:N", "emulated"});
  return opened("cuda", std::stoi(number), math);
}

}  // namespace

Device& emulated_device(Math math) { return opened("emulated", 0, math); }

Device& default_device() { return chosen_device != nullptr ? *chosen_device : cpu_device(); }

void choose_default_device(const std::string& name, Math math) {
  const char* variable = std::getenv("ICLAB_DEVICE");
  if (!name.empty() || (variable != nullptr && *variable != '\0')) {
    chosen_device = at_place(name.empty() ? "ICLAB_DEVICE" : "--device",
                             [&] { return &device_named(name.empty() ? variable : name, math); });
  }
  if (default_device().math() != math)
    throw UsageError("--math {} needs a GPU; add --device cuda", name_of(math));
}

}  // namespace iclab
