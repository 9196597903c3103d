#include "training/summed_gradient.h"

namespace iclab {

// Each part packs the passes' inputs again, so parts are only as small as the threads need.
SummedGradient::SummedGradient(const ParameterTable& parameters, Output gradient, Index threads) {
  constexpr Index kPartsPerThread = 8;
  constexpr Index kRowStep = 24;  // whole tiles of a product
  const Index size = ceil_div(parameters.buffer_size(), kPartsPerThread * threads);
  for (Index number = 0; number < std::ssize(parameters.all()); ++number) {
    const Parameter& p = parameters[number];
    if (p.frozen) continue;
    const Index cols = p.shape.back();
    const Index rows = p.size() / cols;
    const Index each = round_up(ceil_div(rows, ceil_div(p.size(), size)), kRowStep);
    for (Index first = 0; first < rows; first += each) {
      parts_.push_back(
          {number, first, std::min(each, rows - first), cols, gradient + p.offset + first * cols});
    }
  }
  // The largest go first, so that the threads finish together.
  std::ranges::stable_sort(parts_, std::greater(), [](const Part& p) { return p.rows * p.cols; });
}

void SummedGradient::add(Index job, std::span<const Tape* const> passes, bool is_first,
                         Tape& scratch) const {
  const Part& part = parts_[job];
  scratch.reset();
  if (is_first) scratch.run(op::Fill{part.rows * part.cols, 0, part.gradient});
  for (const Tape* pass : passes) {
    for (const PostponedTerm& term : pass->postponed_terms(part.parameter))
      add_term(part, term, scratch);
  }
}

void SummedGradient::add_term(const Part& part, const PostponedTerm& term, Tape& scratch) {
  const MatrixView<Real> sum{part.gradient, part.cols};
  if (term.x.data) {
    return scratch.run(op::Product{.m = part.rows,
                                   .n = part.cols,
                                   .k = term.rows,
                                   .a = {term.dy.data + part.first, 1, term.dy.row},
                                   .b = term.x,
                                   .c = sum,
                                   .addend = sum});
  }
  if (term.gathered.empty()) {
    return scratch.run(op::Add{part.rows * part.cols, part.gradient,
                               term.dy.data + part.first * part.cols, part.gradient});
  }
  const auto runs = scratch.array<EntryRun>(std::ssize(term.gathered));
  std::size_t count = 0;
  for (Index i = 0; i < std::ssize(term.gathered); ++i) {
    const Index row = term.gathered[i] - part.first;
    if (row >= 0 && row < part.rows) runs[count++] = {row * part.cols, i * part.cols, part.cols};
  }
  scratch.run(op::EditRuns{.runs = scratch.upload(runs.first(count)),
                           .source = term.dy.data,
                           .y = part.gradient,
                           .accumulates = true});
}

}  // namespace iclab
