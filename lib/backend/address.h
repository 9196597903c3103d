#pragma once

#include "backend/buffer.h"

// Only backends include this header, which `make lint` checks.
namespace iclab {

struct BufferPlace {
  void* allocation;  // null for an absent buffer
  Index offset;      // in elements
};

template <class U>
constexpr BufferPlace place_of(Buffer<U> buffer) {
  return {buffer.allocation_, buffer.offset_};
}

// Null for an absent buffer.
template <class Element, class Opaque>
constexpr Element* address_of(Buffer<Opaque> buffer) {
  const BufferPlace place = place_of(buffer);
  return buffer ? static_cast<Element*>(place.allocation) + place.offset : nullptr;
}

}  // namespace iclab
