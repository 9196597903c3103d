#pragma once

#include <stdexcept>
#include <string>

#include "backend/gpu/kernels.h"

namespace iclab::gpu {

// Work on one stream runs in order. The other two serve gradients that only the optimiser needs.
enum class Stream { main, products, sums };
inline constexpr int kStreams = 3;

// d [m, n] = a [m, k] b [k, n] + c + bias. Matrices are stored by columns, as in BLAS.
struct Gemm {
  struct Factor {
    const void* data;
    Index leading;       // the distance between stored columns
    bool is_transposed;  // the stored matrix is the factor's transpose
  };

  Precision precision;
  bool may_use_tf32;
  Index m, n, k;
  Factor a, b;
  const void* bias;  // [m], for every column; may be null
  const void* c;     // laid out as d; may be d, or null
  void* d;
  Index d_leading;
};

// A GPU that cannot be had. The message is for the user.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The calls to CUDA and cuBLASLt. A plug-in supplies them: backend/cuda, or backend/emulated. All
// other code is the same for both. Nothing waits for the device, unless it says so.
class Runtime {
 public:
  struct Properties {
    std::string name;
    Index memory = 0;
    bool guards_allocations = false;  // then each scratch buffer should be an allocation
  };
  enum class Memory { device, pinned };
  enum class Direction { to_device, to_host };
  using Ticket = Index;
  using Graph = void*;

  virtual ~Runtime() = default;
  virtual Properties properties() const = 0;

  // Null if there is no room. Memory is released only when no work that uses it is left.
  virtual void* allocate(Memory kind, Index bytes) = 0;
  virtual void release(Memory kind, void* address) noexcept = 0;
  // On the main stream. The host's bytes must stay as they are until it has run.
  virtual void copy(Direction direction, void* to, const void* from, Index bytes) = 0;

  virtual void launch(Stream stream, Precision precision, const Kernel& kernel) = 0;
  // False, and nothing is launched, if the library has no algorithm for it.
  virtual bool multiply(Stream stream, const Gemm& gemm) = 0;
  // What `second` is given from now on runs after what `first` has been given so far.
  virtual void order(Stream first, Stream second) = 0;

  // A ticket stands for the main stream's work so far, and `wait` returns once that is done.
  virtual Ticket mark() = 0;
  virtual void wait(Ticket ticket) = 0;

  // Between these two, launches are kept in a graph, with their arguments, instead of being run.
  // Another stream must first be ordered after the main one, and at last the main one after it.
  virtual void begin_capture() = 0;
  virtual Graph end_capture() = 0;
  virtual void replay(Graph graph) = 0;
  virtual void destroy(Graph graph) noexcept = 0;
};

}  // namespace iclab::gpu

// The one function of a plug-in. It throws Unavailable.
extern "C" [[gnu::visibility("default")]] iclab::gpu::Runtime* iclab_open_runtime(int gpu_number);
