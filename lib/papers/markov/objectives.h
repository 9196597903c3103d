#pragma once

#include "io/records/prompt_views.h"
#include "papers/markov/factors.h"

// Deep linear self-attention as descent on two objectives from R^d to R^(d+1). With r = y - w . x,
// e = r + w_d x_d and means over the examples,
//   R1(w) = mean (-(w . x) x;  r^2 / 2)
//   R2(w) = mean ((w_d^2 x_d / 2 - w_d e) x;  r^3 / (3 x_d), or -e^2 w_d where x_d = 0).
namespace iclab::markov {

struct Objectives {
  Vector first;   // R1, [d + 1]
  Vector second;  // R2
};
Objectives objectives_at(const Prompt<double>& prompt, const Vector& w);

// What a layer adds to w, when Q = -[Abar 0; a' 0] and P is 0 but for its last row b.
struct Update {
  Vector first;   // -b' J R1(w) Abar, [d]
  Vector second;  // -b' (dR2/dw_d) a'
};
Update update_at(const Prompt<double>& prompt, const Vector& w, std::span<const Factors> heads);

}  // namespace iclab::markov
