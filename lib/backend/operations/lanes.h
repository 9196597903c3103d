#pragma once

#include "backend/operations/rows.h"
#include "math/simd/lanes.h"

// Operations on one tiny matrix for each of kLaneCount prompts. Every element is a run of that many
// numbers. They are asked only of a device that has lanes.
namespace iclab::op {

// The same product in each lane. The `shared` matrix has plain numbers, and a shared c is the sum
// over the lanes. Strides count single numbers, and the addend has the layout of c.
struct LaneProduct {
  Product product;
  Shared shared = Shared::none;
};

// y [side, side] = x + x' in each lane.
struct LaneSymmetrise {
  Index side;
  Input x;
  Output y;
};

}  // namespace iclab::op
