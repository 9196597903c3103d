#include "nn/mixers/recurrence/recurrence.h"

#include <cmath>

#include "core/error.h"
#include "nn/mixers/recurrence/unrolled.h"

namespace iclab {
namespace {

// x / sqrt(|x|^2 + 1e-6), for each vector of `size` entries.
Var with_unit_length(Tape& tape, Var x, Index size) {
  const auto entries = static_cast<double>(size);
  return rms_norm(tape, x, tape.filled(1, size, 1 / std::sqrt(entries)), size, 1e-6 / entries);
}

Var difference(Tape& tape, Var a, Var b) { return add(tape, a, scaled(tape, b, -1)); }

}  // namespace

Recurrence::Recurrence(const Scope& scope, RecurrenceSpec spec, Index width)
    : spec_(std::move(spec)),
      shape_{.heads = spec_.heads,
             .groups = spec_.group_count(),
             .key_size = spec_.key_size_at(width),
             .value_size = spec_.value_size_at(width)},
      state_(scope) {
  const auto convolved_map = [&](const std::string& name, Index cols) {
    return ConvolvedMap{{scope.inside(name), width, cols, Role::weight, false},
                        {scope.inside(name + "_conv"), cols, spec_.conv, spec_.is_mamba()}};
  };
  const Index values = shape_.value_cols();
  query_ = convolved_map("q", shape_.key_cols());
  key_ = convolved_map("k", shape_.key_cols());
  value_ = convolved_map("v", values);
  add_gates(scope, width);
  if (spec_.output_norm) {
    constexpr double kEps = 1e-5;
    norm_ = spec_.is_mamba()
                ? Norm::rms(scope.inside("norm"), shape_.group_cols(), values, kEps)
                : Norm::rms(scope.inside("norm"), shape_.value_size, shape_.value_size, kEps);
  }
  output_ = Projection(scope.inside("o"), values, width, Role::output, false);
  add_hooks(scope, width);
}

void Recurrence::add_gates(const Scope& scope, Index width) {
  const Index heads = shape_.heads;
  if (spec_.decays()) {
    const Index weight = scope.add_parameter({"dt.weight", {heads, width}, Role::weight, width});
    step_ = Projection(weight, scope.add_parameter({"dt_bias", {heads}, Role::step_bias}));
    log_rates_ = scope.add_parameter(
        {"A_log", {heads}, spec_.is_mamba() ? Role::log_rate_from_one : Role::log_rate_from_zero});
  }
  if (spec_.is_delta())
    strength_ = Projection(scope.inside("b"), width, heads, Role::weight, false);
  if (spec_.passthrough) passthrough_ = scope.add_parameter({"D", {heads}, Role::passthrough});
  if (spec_.gate)
    gate_ = Projection(scope.inside("gate"), width, shape_.value_cols(), Role::weight, false);
}

void Recurrence::add_hooks(const Scope& scope, Index width) {
  using Rows = HookPoint::Rows;
  const auto hook = [&](const char* name, Index heads, Index size, Rows rows = Rows::tokens) {
    return scope.add_hook(
        {.name = name, .rows = rows, .width = heads * size, .heads = heads, .mask = Mask::causal});
  };
  const Index heads = shape_.heads;
  query_.inputs = HeadInputs(scope, "hook_q_input", shape_.groups, width);
  key_.inputs = HeadInputs(scope, "hook_k_input", shape_.groups, width);
  value_.inputs = HeadInputs(scope, "hook_v_input", heads, width);
  if (spec_.decays() || spec_.is_delta() || spec_.gate)
    gate_inputs_ = HeadInputs(scope, "hook_gates_input", 0, width);
  hooks_.q = hook("hook_q", shape_.groups, shape_.key_size);
  hooks_.k = hook("hook_k", shape_.groups, shape_.key_size);
  hooks_.v = hook("hook_v", heads, shape_.value_size);
  if (spec_.decays()) hooks_.log_decay = hook("hook_log_decay", heads, 1);
  if (spec_.rule != RecurrenceRule::linear) hooks_.strength = hook("hook_strength", heads, 1);
  hooks_.pattern = hook("hook_pattern", heads, 0, Rows::scores);
  hooks_.state = hook("hook_state", heads, shape_.key_size * shape_.value_size);
  hooks_.z = hook("hook_z", heads, shape_.value_size);
  results_ = HeadOutputs(scope, heads, width);
}

RecurrenceInputs Recurrence::inputs_of(Pass& pass, Var x, Var for_gates) const {
  const auto key_like = [&](const ConvolvedMap& map, const HookPoint& point) {
    const Var y = map.forward(pass, x);
    return pass.hook(point, spec_.is_delta() ? with_unit_length(pass.tape, y, shape_.key_size) : y);
  };
  RecurrenceInputs inputs{
      .shape = shape_,
      .is_delta = spec_.is_delta(),
      .scale = spec_.is_mamba() ? 1 : 1 / std::sqrt(static_cast<double>(shape_.key_size)),
      .q = key_like(query_, hooks_.q),
      .k = key_like(key_, hooks_.k),
      .v = pass.hook(hooks_.v, value_.forward(pass, x)),
      .passthrough = spec_.passthrough ? pass.parameter(passthrough_) : nullptr,
      .first_state = state_.load(pass)};
  inputs.shape.sequences = lay_out_sequences(pass.tape, sequences_of(pass));
  set_gates(pass, for_gates, inputs);
  return inputs;
}

// dt = softplus(w.x + dt_bias), and log a = -exp(A_log) dt.
void Recurrence::set_gates(Pass& pass, Var x, RecurrenceInputs& inputs) const {
  Tape& tape = pass.tape;
  if (spec_.decays()) {
    const Var step = step_.forward(pass, x);
    inputs.log_decay = pass.hook(
        hooks_.log_decay, gate(tape, step, GateKind::softplus, -1, pass.parameter(log_rates_)));
    if (spec_.is_mamba()) inputs.strength = gate(tape, step, GateKind::softplus);
  }
  if (spec_.is_delta()) {
    inputs.strength = gate(tape, strength_.forward(pass, x), GateKind::sigmoid,
                           spec_.negative_eigenvalues ? 2 : 1);
  }
  if (inputs.strength) inputs.strength = pass.hook(hooks_.strength, inputs.strength);
}

// The pattern and the states are computed only for a hook, and beside z. As z is linear in each, an
// edit of them is added to it, and a hook that only reads changes no bit.
Var Recurrence::with_pattern_edits(Pass& pass, const RecurrenceInputs& inputs, Var z) const {
  if (pass.state != nullptr) {
    throw UsageError("{} has no pattern when it goes on from its state, which keeps no values",
                     spec_.kind);
  }
  const MaskPlan& plan = plan_mask(pass, {.mask = Mask::causal, .heads = shape_.heads});
  const Var exact = exact_pattern(pass.tape, plan, inputs);
  const Var edited = pass.hook(hooks_.pattern, exact, plan.segments);
  if (edited == exact) return z;
  const Var change = difference(pass.tape, edited, exact);
  return add(pass.tape, z, mix_values(pass.tape, plan.shape, change, inputs.v, shape_.value_size));
}

Var Recurrence::with_state_edits(Pass& pass, const RecurrenceInputs& inputs, Var z) const {
  const Var exact = states_of_tokens(pass.tape, sequences_of(pass), inputs);
  const Var edited = pass.hook(hooks_.state, exact);
  if (edited == exact) return z;
  return add(pass.tape, z, read_states(pass.tape, difference(pass.tape, edited, exact), inputs));
}

Var Recurrence::heads_outputs(Pass& pass, RecurrenceInputs inputs) const {
  if (pass.state != nullptr)
    inputs.last_state = pass.tape.result(std::ssize(pass.rows), shape_.state_size());
  Var z = recur(pass.tape, inputs);
  state_.store(pass, std::exchange(inputs.last_state, nullptr));
  if (pass.is_hooked(hooks_.pattern)) z = with_pattern_edits(pass, inputs, z);
  if (pass.is_hooked(hooks_.state)) z = with_state_edits(pass, inputs, z);
  return pass.hook(hooks_.z, z);
}

Var Recurrence::forward_rows(Pass& pass, Var x, std::span<const Index> rows, Var residual) const {
  const auto wanted = [&](Var y) { return rows.empty() ? y : gather_rows(pass.tape, y, rows); };
  const Var for_gates = gate_inputs_.project(pass, {}, x);
  const auto gated = [&](Var y) {
    return spec_.gate ? swiglu(pass.tape, gate_.forward(pass, wanted(for_gates)), y) : y;
  };
  Var z = wanted(heads_outputs(pass, inputs_of(pass, x, for_gates)));
  z = spec_.is_mamba() ? norm_.forward(pass, gated(z)) : gated(norm_.forward(pass, z));
  return results_.project(pass, output_, z, residual);
}

}  // namespace iclab
