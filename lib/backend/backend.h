#pragma once

#include <span>
#include <type_traits>

#include "backend/operations.h"
#include "core/arena.h"

namespace iclab {

// Runs operations on a device, in the order in which they are given, and lends them scratch memory.
// It belongs to one thread at a time. An operation may finish later than `run` returns.
class Backend {
 public:
  virtual ~Backend() = default;
  Precision precision() const { return precision_; }

  virtual void run(const Operation& operation) = 0;
  virtual Index numbers_saved_by(const op::Attend& o) const {
    return o.shape.score_rows() * o.shape.score_width;
  }

  // Uninitialised, and valid until a rewind passes it.
  template <class U = Real>
  Buffer<U> scratch(Index count) {
    return {scratch_.array<std::byte>(count * element_size<U>()).data(), 0};
  }
  Arena::Mark mark() const { return scratch_.mark(); }
  virtual void rewind(const Arena::Mark& mark) { scratch_.rewind(mark); }
  // Frees all scratch memory and all uploads.
  virtual void reset() { rewind({}); }

  // Makes a host array readable by operations, until a rewind passes this call. The array must stay
  // as it is until then, since the CPU reads it in place. No operation may write to it.
  // For U = Real, `host` has this backend's precision.
  template <class U, class Host>
  Buffer<U> upload(std::span<const Host> host) {
    return {const_cast<void*>(upload_bytes(std::as_bytes(host))), 0};
  }

  // Waits for the operations so far. The result is valid until the next call to this backend.
  template <class Host, class U>
  std::span<const Host> download(Buffer<U> from, Index count) {
    const Host* first = static_cast<const Host*>(from.allocation_) + from.offset_;
    return {static_cast<const Host*>(download_bytes(first, count * Index{sizeof(Host)})),
            static_cast<std::size_t>(count)};
  }

  // A download in two halves, between which the host can prepare the next training step. Requests
  // are answered in order. Only where the host runs ahead may there be more than one at a time.
  virtual void request_totals(Buffer<const StepTotals> totals) = 0;
  virtual StepTotals receive_totals() = 0;

 protected:
  Backend(Precision precision, Arena scratch)
      : scratch_(std::move(scratch)),
        precision_(precision),
        real_size_(size_of(dtype_of(precision))) {}

  virtual const void* upload_bytes(std::span<const std::byte> host) = 0;
  virtual const void* download_bytes(const void* address, Index bytes) = 0;

  Arena scratch_;

 private:
  template <class U>
  Index element_size() const {
    if constexpr (std::is_same_v<U, Real>) {
      return real_size_;
    } else {
      return sizeof(U);
    }
  }

  Precision precision_;
  Index real_size_;
};

}  // namespace iclab
