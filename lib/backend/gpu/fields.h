#pragma once

#include <type_traits>

// Goes through the arguments of any kernel, so that none has to list them a second time.
namespace iclab::gpu {

struct AnyField {
  template <class U>
  operator U() const;
};

template <class Struct, class... Fields>
constexpr int field_count() {
  if constexpr (requires { Struct{Fields{}..., AnyField{}}; }) {
    return field_count<Struct, Fields..., AnyField>();
  } else {
    return sizeof...(Fields);
  }
}

// Calls visit(leaf) for every number and buffer in a struct, however deep.
template <class Struct, class Visit>
void for_each_leaf(const Struct& whole, const Visit& visit) {
  if constexpr (!std::is_aggregate_v<Struct>) {
    visit(whole);
  } else {
    const auto each = [&](const auto&... fields) { (for_each_leaf(fields, visit), ...); };
    constexpr int kCount = field_count<Struct>();
    static_assert(kCount <= 10, "add a line below");
#define ICLAB_FIELDS(count, ...)       \
  if constexpr (kCount == (count)) {   \
    const auto& [__VA_ARGS__] = whole; \
    each(__VA_ARGS__);                 \
  }
    ICLAB_FIELDS(1, a)
    ICLAB_FIELDS(2, a, b)
    ICLAB_FIELDS(3, a, b, c)
    ICLAB_FIELDS(4, a, b, c, d)
    ICLAB_FIELDS(5, a, b, c, d, e)
    ICLAB_FIELDS(6, a, b, c, d, e, f)
    ICLAB_FIELDS(7, a, b, c, d, e, f, g)
    ICLAB_FIELDS(8, a, b, c, d, e, f, g, h)
    ICLAB_FIELDS(9, a, b, c, d, e, f, g, h, i)
    ICLAB_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
#undef ICLAB_FIELDS
  }
}

}  // namespace iclab::gpu
