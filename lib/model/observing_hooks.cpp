#include "model/observing_hooks.h"

namespace iclab {

bool CaptureTarget::has(const HookPoint& point) const {
  return std::ranges::count(points, point.name, &HookPoint::name) > 0;
}

void CaptureTarget::fill(Tape& tape, const HookPoint& point, Var x,
                         std::span<const Slab> slabs) const {
  tape.read(x, [&]<class T>(std::span<const T> numbers) {
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (points[i].name != point.name) continue;
      T* const to = tensors[i].values<T>().data();
      for (Index prompt = 0; prompt < std::ssize(slabs); ++prompt) {
        const Slab& slab = slabs[prompt];
        for (Index r = 0; r < slab.rows; ++r) {
          std::copy_n(numbers.data() + slab.row_offset(r), slab.cols,
                      to + captured_offset(tensors[i], point, first_prompt + prompt, slab, r));
        }
      }
    }
  });
}

bool ObservingHooks::reaches(Index block) const {
  return edits_.reaches(block) ||
         std::ranges::count(activations_.points, block, &HookPoint::block) > 0 ||
         std::ranges::count(gradients_.points, block, &HookPoint::block) > 0;
}

Var ObservingHooks::apply(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> slabs) {
  x = edits_.apply(tape, point, x, slabs);
  if (activations_.has(point)) activations_.fill(tape, point, x, slabs);
  if (!gradients_.has(point)) return x;
  const Watched watched = watch(tape, x);
  watches_.push_back({&point, watched.gradient, slabs});
  return watched.value;
}

void ObservingHooks::collect(Tape& tape) const {
  for (const Watch& w : watches_) gradients_.fill(tape, *w.point, w.gradient, w.slabs);
}

}  // namespace iclab
