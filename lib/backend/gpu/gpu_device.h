#pragma once

#include "backend/device.h"
#include "backend/gpu/runtime.h"

namespace iclab {

// From the plug-in "cuda" or "emulated", which is in ../lib/iclab as seen from this program.
std::unique_ptr<gpu::Runtime> open_runtime(const std::string& plug_in, int gpu_number);

// Its backends and storage must not outlive it.
std::unique_ptr<Device> make_gpu_device(std::unique_ptr<gpu::Runtime> runtime, Math math);

}  // namespace iclab
