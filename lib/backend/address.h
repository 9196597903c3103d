#pragma once

#include "backend/buffer.h"

// Only backends include this header, which `make lint` checks.
namespace iclab {

// Null for an absent buffer.
template <class Element, class Opaque>
Element* address_of(Buffer<Opaque> buffer) {
  return buffer ? static_cast<Element*>(buffer.allocation_) + buffer.offset_ : nullptr;
}

}  // namespace iclab
