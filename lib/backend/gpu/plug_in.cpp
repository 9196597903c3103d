#include <dlfcn.h>

#include <filesystem>
#include <future>

#include "backend/gpu/gpu_device.h"
#include "core/error.h"
#include "core/signals.h"

namespace iclab {

std::unique_ptr<gpu::Runtime> open_runtime(const std::string& plug_in, int gpu_number) {
  namespace fs = std::filesystem;
  const fs::path path = fs::read_symlink("/proc/self/exe").parent_path().parent_path() /
                        "lib/iclab" / (plug_in + ".so");
  if (!fs::exists(path)) {
    throw UsageError("this build has no {} plug-in; {}", plug_in,
                     plug_in == "cuda" ? "put nvcc on PATH and run make again"
                                       : "`make test` builds it, and it is not installed");
  }
  // The driver's threads inherit this thread's mask, so that signals still reach the main one.
  const auto open = [&] {
    block_signals_in_this_thread();
    void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* const entry = library != nullptr ? dlsym(library, "iclab_open_runtime") : nullptr;
    if (entry == nullptr) throw UsageError("cannot load the {} plug-in: {}", plug_in, dlerror());
    try {
      return reinterpret_cast<decltype(&iclab_open_runtime)>(entry)(gpu_number);
    } catch (const gpu::Unavailable& error) {
      throw UsageError("{}", error.what());
    }
  };
  return std::unique_ptr<gpu::Runtime>(std::async(std::launch::async, open).get());
}

}  // namespace iclab
