#include "tasks/task.h"

#include <array>

#include "core/error.h"
#include "core/factory.h"
#include "math/simd/kernels.h"

namespace iclab {

Tensor Draw::normals(Purpose purpose, Shape shape) const {
  shape.insert(shape.begin(), count);
  Tensor tensor(DType::f32, std::move(shape));
  kernels<float>().random_normals(streams(purpose), tensor.size() / count,
                                  tensor.values<float>().data());
  return tensor;
}

void require_task_inputs(const Prompts& block, Index dim, Index label_dim) {
  if (block.dim() == dim && block.label_dim() == label_dim) return;
  throw UsageError("{}: has {}, but its task has {}", block.record().origin, block.inputs_text(),
                   inputs_text(dim, label_dim));
}

std::span<const TaskEntry> task_table() {
  static constexpr auto kTable = std::to_array<TaskEntry>({
      {"linear-regression", "y = w.x + noise, with w ~ N(0, I) fresh in each prompt",
       ICLAB_FACTORY(Task, make_linear_regression)},
      {"sparse-regression", "the same, with a few nonzero entries in w",
       ICLAB_FACTORY(Task, make_sparse_regression)},
      {"linear-classification", "y is 1 if w.x > 0, and else 0",
       ICLAB_FACTORY(Task, make_linear_classification)},
      {"quadratic-regression", "y = w.(x o x) / sqrt(3) + noise",
       ICLAB_FACTORY(Task, make_quadratic_regression)},
      {"relu-regression", "y = a random two-layer ReLU network of x + noise",
       ICLAB_FACTORY(Task, make_relu_regression)},
      {"decision-tree", "y = a leaf of a random tree on the signs of x + noise",
       ICLAB_FACTORY(Task, make_decision_tree)},
      {"markov-chains", "a point is a whole chain, and y its last state; a kernel for each prompt",
       ICLAB_FACTORY(Task, make_markov_chains)},
      {"markov-tokens", "a prompt is one chain, and each target the next state",
       ICLAB_FACTORY(Task, make_markov_tokens)},
      {"histogram", "the target at each position is how often its token occurs",
       ICLAB_FACTORY(Task, make_histogram)},
      {"lookup", "the first half is a table of symbols, and the second asks for its entries",
       ICLAB_FACTORY(Task, make_lookup)},
      {"sorting", "the targets are the tokens in ascending order",
       ICLAB_FACTORY(Task, make_sorting)},
      {"induction", "a cycle of different tokens, repeated; the targets are the next tokens",
       ICLAB_FACTORY(Task, make_induction)},
      {"mqar", "pairs of a key and a value, and then the keys again, to recall their values",
       ICLAB_FACTORY(Task, make_mqar)},
      {"selective-copy", "symbols among blanks, to be written out in order after a marker",
       ICLAB_FACTORY(Task, make_selective_copy)},
      {"parity", "whether the number of ones among random bits is odd",
       ICLAB_FACTORY(Task, make_parity)},
      {"modular-addition", "(a + b) mod p, with a fixed share of the pairs held out",
       ICLAB_FACTORY(Task, make_modular_addition)},
      {"bursty",
       "items of fixed classes with their labels; the query's class tends to be among them",
       ICLAB_FACTORY(Task, make_bursty)},
      {"text", "sentences or pairs from a file, as the tokens of a pretrained model",
       ICLAB_FACTORY(Task, make_text)},
      {"glue", "CoLA, MRPC, STS-B or RTE from a folder, likewise", ICLAB_FACTORY(Task, make_glue)},
      {"few-shot", "pairs from a CSV file as examples and a query, for a language model",
       ICLAB_FACTORY(Task, make_few_shot)},
      {"representation", "y = w.f(x) + noise, where f is a network that all prompts share",
       ICLAB_FACTORY(Task, make_representation)},
      {"dynamics", "the same as a dynamical system: each label is the next input",
       ICLAB_FACTORY(Task, make_dynamics)},
      {"linear-map", "y = u.x, with x uniform on [-1, 1] and u fixed or fresh",
       ICLAB_FACTORY(Task, make_linear_map)},
      {"trigonometric-map", "y = cos(u.x), with x uniform on [0, pi]",
       ICLAB_FACTORY(Task, make_trigonometric_map)},
      {"exponential-map", "y = exp(u.x), with x uniform on [-1, 1]",
       ICLAB_FACTORY(Task, make_exponential_map)},
      {"table", "rows of a CSV file: gen-task table FILE --target COLUMN",
       ICLAB_FACTORY(Task, make_table)},
  });
  return kTable;
}

}  // namespace iclab
