#pragma once

#include "model/model.h"
#include "nn/network.h"

namespace iclab::test {

// A float64 network with its weights and a gradient, for passes that a test sets up itself.
struct NetworkRun {
  NetworkRun(const Spec& spec, const TensorMap& tensors, Device& device = cpu_device(),
             ThreadPool* helpers = nullptr)
      : network(spec),
        flat(network.parameters().flattened(tensors, Precision::f64)),
        weights(device.upload(flat)),
        gradients(device.allocate(Precision::f64, flat.size())),
        tape(device, Precision::f64, helpers) {}
  explicit NetworkRun(const Model& model, Device& device = cpu_device())
      : NetworkRun(model.spec, model.weights, device) {}

  Pass scoring_pass(std::span<const Prompt<double>> prompts) {
    tape.reset();
    return {.tape = tape,
            .parameters = network.parameters(),
            .weights = weights.buffer,
            .prompts = prompts};
  }
  // The gradient starts at zero.
  Pass training_pass(std::span<const Prompt<double>> prompts, std::optional<RandomKey> key = {}) {
    Pass pass = scoring_pass(prompts);
    tape.run(op::Fill{flat.size(), 0, gradients.buffer});
    pass.gradients = gradients.buffer;
    pass.random = key;
    return pass;
  }

  // It leaves its gradient behind.
  double loss(std::span<const Prompt<double>> prompts, std::optional<RandomKey> key = {}) {
    Pass pass = training_pass(prompts, key);
    const Var result = network.loss(pass, 0.1);
    tape.backward(result);
    return tape.download(result)[0];
  }
  std::vector<double> gradient() {
    return tape.download(tape.leaf(1, flat.size(), gradients.buffer));
  }

  // Central differences of the loss by every weight that is trained. Only the CPU shares `flat`.
  std::vector<double> differences(std::span<const Prompt<double>> prompts,
                                  std::optional<RandomKey> key = {}) {
    std::vector<double> slopes;
    for (double& weight : flat.values<double>()) {
      const double centre = std::exchange(weight, weight + 1e-6);
      const double above = loss(prompts, key);
      weight = centre - 1e-6;
      slopes.push_back((above - loss(prompts, key)) / 2e-6);
      weight = centre;
    }
    for (const Parameter& parameter : network.parameters().all()) {
      if (parameter.frozen) std::fill_n(&slopes[parameter.offset], parameter.size(), 0);
    }
    return slopes;
  }

  Network network;
  Tensor flat;
  Storage<Real> weights, gradients;
  Tape tape;
};

}  // namespace iclab::test
