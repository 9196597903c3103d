#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/tensor.h"

namespace iclab {

enum class Precision { f32, f64 };
inline std::vector<std::string> names_of(Precision /*unused*/) { return {"f32", "f64"}; }
inline DType dtype_of(Precision precision) {
  return precision == Precision::f32 ? DType::f32 : DType::f64;
}

// A float or a double, as the backend's precision says.
struct Real;
struct BufferPlace;

// A place in a device's memory that holds elements of type U. Only a backend can read or write
// there; other code uploads and downloads. A default-constructed buffer is an absent operand.
template <class U>
class Buffer {
 public:
  Buffer() = default;

  constexpr explicit operator bool() const { return allocation_ != nullptr; }
  bool operator==(const Buffer&) const = default;
  constexpr operator Buffer<const U>() const { return {allocation_, offset_}; }
  constexpr Buffer operator+(Index elements) const { return {allocation_, offset_ + elements}; }

 private:
  template <class>
  friend class Buffer;
  friend class Backend;
  friend class Device;
  template <class Opaque>
  friend constexpr BufferPlace place_of(Buffer<Opaque> buffer);

  constexpr Buffer(void* allocation, Index offset) : allocation_(allocation), offset_(offset) {}

  void* allocation_ = nullptr;
  Index offset_ = 0;
};

using Input = Buffer<const Real>;
using Output = Buffer<Real>;

// Device memory that outlives a pass, such as the weights. Copies share it.
template <class U>
struct Storage {
  Buffer<U> buffer{};
  Index size = 0;
  std::shared_ptr<const void> owner{};
};

// Element (i, j) is at data[i * row + j * col].
template <class U>
struct MatrixView {
  Buffer<U> data{};
  Index row = 0;
  Index col = 1;

  MatrixView transposed() const { return {data, col, row}; }
  constexpr operator MatrixView<const U>() const { return {data, row, col}; }
};

}  // namespace iclab
