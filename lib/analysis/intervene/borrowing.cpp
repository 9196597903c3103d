#include "analysis/intervene/borrowing.h"

#include "core/error.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

// A row of scores is tied to its position, since its entries are the keys up to there.
bool goes_by_type(const Edit& edit) {
  return edit.tokens.type && edit.point.rows != HookPoint::Rows::scores;
}

std::string points_text(const Prompts& block) {
  if (block.has_tokens()) return fmt::format("{} tokens", block.positions());
  return fmt::format("{} examples and {} queries of {}", block.positions() - block.queries(),
                     block.queries(), block.inputs_text());
}

void require_same_tokens(const Prompts& block, const Prompts& donors) {
  for (const Prompts* side : {&block, &donors}) {
    if (side->find("lengths") == nullptr) continue;
    const Tensor lengths = side->at("lengths").converted(DType::i64);
    if (std::ranges::count(lengths.values<Index>(), side->positions()) == side->count()) continue;
    throw UsageError(
        "{}: activations can be borrowed only between prompts of one length, or by tokens=TYPE",
        side->record().origin);
  }
  if (points_text(block) == points_text(donors)) return;
  throw UsageError("{}: has {}, but the activations would come from prompts with {}",
                   block.record().origin, points_text(block), points_text(donors));
}

void require_counterparts(const Edit& edit, const Prompts& block, const std::vector<Index>& to,
                          const std::vector<Index>& from) {
  if (to.empty() || (goes_by_type(edit) ? to.size() == from.size() : to == from)) return;
  throw UsageError(
      "{}: the tokens of type {} stand at {} in a prompt and at {} in its source; {} needs {}",
      block.record().origin, *edit.tokens.type, Value::array_of(to).text(),
      Value::array_of(from).text(), edit.point.name,
      goes_by_type(edit) ? "as many in both" : "the same places");
}

// Of activations [prompts, tokens, ..].
Tensor token_of(const Tensor& activations, Index prompt, Index row, Index width) {
  return activations.reshaped({activations.size()})
      .slice((prompt * activations.shape()[1] + row) * width, width);
}

}  // namespace

void Borrowing::add(const Edit& edit) {
  edits_.push_back(edit);
  points_.push_back(edit.point);
}

void Borrowing::require_pairing(const Prompts& block, const Prompts& donors) const {
  if (!std::ranges::all_of(edits_, goes_by_type)) require_same_tokens(block, donors);
}

Borrowing::Rows Borrowing::rows_of_type(const Edit& edit, const Prompts& block) const {
  if (block.find("token_types") == nullptr) {
    throw UsageError("{}: tokens={} needs prompts of tokens with token_types",
                     block.record().origin, *edit.tokens.type);
  }
  const PromptViews<float> prompts(block);
  Rows rows(prompts.size());
  for (Index i = 0; i < prompts.size(); ++i) {
    for (const auto [row, point] :
         select_tokens(inspector_->network().spec().encoder, Tokens::all, prompts[i].length, 0)) {
      if (prompts[i].token_types[point] == *edit.tokens.type) rows[i].push_back(row);
    }
  }
  return rows;
}

std::vector<Edit> Borrowing::from_donors(const Prompts& block, std::span<const Prompts> donors,
                                         ThreadPool& pool) const {
  std::vector<Edit> edits = edits_;
  std::vector<Rows> own_rows;
  for (Edit& edit : edits) {
    edit.source = Tensor::zeros(inspector_->dtype(), inspector_->captured_shape(block, edit.point));
    own_rows.push_back(edit.tokens.type ? rows_of_type(edit, block) : Rows());
  }
  Index first = 0;
  for (const Prompts& part : donors) {
    require_pairing(block, part);
    const std::vector<Tensor> captured = inspector_->capture(part, points_, pool);
    for (std::size_t e = 0; e < edits.size(); ++e) {
      const Edit& edit = edits[e];
      if (!goes_by_type(edit))
        std::ranges::copy(captured[e].bytes(),
                          edit.source.slice(first, part.count()).bytes().begin());
      if (!edit.tokens.type) continue;
      const Rows donor_rows = rows_of_type(edit, part);
      for (Index i = 0; i < part.count(); ++i) {
        const std::vector<Index>& to = own_rows[e][first + i];
        const std::vector<Index>& from = donor_rows[i];
        require_counterparts(edit, block, to, from);
        for (std::size_t k = 0; goes_by_type(edit) && k < to.size(); ++k) {
          std::ranges::copy(
              token_of(captured[e], i, from[k], edit.point.width).bytes(),
              token_of(edit.source, first + i, to[k], edit.point.width).bytes().begin());
        }
      }
    }
    first += part.count();
  }
  return edits;
}

Borrowing::Sums Borrowing::Sums::operator-(const Sums& part) const {
  Sums rest = *this;
  for (std::size_t e = 0; e < part.numbers.size(); ++e) {
    for (const auto member : {&Sums::numbers, &Sums::counts})
      kernels<double>().add_scaled(std::ssize((part.*member)[e]), -1, (part.*member)[e].data(),
                                   (rest.*member)[e].data());
  }
  return rest;
}

// An edit that goes by position counts a whole prompt as one token.
void Borrowing::add_to(Sums& sums, const Prompts& block, ThreadPool& pool) const {
  sums.numbers.resize(edits_.size());
  sums.counts.resize(edits_.size());
  inspector_->for_slices(block, points_, [&](Index /*first*/, const Prompts& slice) {
    const std::vector<Tensor> captured = inspector_->capture(slice, points_, pool);
    for (std::size_t e = 0; e < edits_.size(); ++e) {
      const Tensor numbers = captured[e].converted(DType::f64);
      const auto add = [&](std::size_t k, const Tensor& token) {
        if (k == sums.counts[e].size()) {
          sums.counts[e].push_back(0);
          sums.numbers[e].resize((k + 1) * token.size());
        }
        ++sums.counts[e][k];
        kernels<double>().add_scaled(token.size(), 1, token.values<double>().data(),
                                     &sums.numbers[e][k * token.size()]);
      };
      const Rows rows = goes_by_type(edits_[e]) ? rows_of_type(edits_[e], slice) : Rows();
      for (Index i = 0; i < slice.count(); ++i) {
        if (rows.empty()) add(0, numbers.slice(i, 1));
        for (std::size_t k = 0; !rows.empty() && k < rows[i].size(); ++k)
          add(k, token_of(numbers, i, rows[i][k], edits_[e].point.width));
      }
    }
  });
}

// A prompt with more tokens of a type than any that was summed takes the last mean for the rest.
std::vector<Edit> Borrowing::from_means(const Prompts& block, const Sums& sums) const {
  std::vector<Edit> edits = edits_;
  for (std::size_t e = 0; e < edits.size(); ++e) {
    Edit& edit = edits[e];
    const std::vector<double>& counts = sums.counts[e];
    const auto known = static_cast<std::size_t>(std::ranges::find(counts, 0) - counts.begin());
    const auto fill = [&](std::size_t k, const Tensor& token) {
      if (known == 0)
        throw UsageError("too few of the first prompts have a token of type {} for a mean",
                         *edit.tokens.type);
      k = std::min(k, known - 1);
      kernels<double>().add_scaled(token.size(), 1 / counts[k], &sums.numbers[e][k * token.size()],
                                   token.values<double>().data());
    };
    const Tensor means = Tensor::zeros(
        DType::f64,
        inspector_->captured_shape(goes_by_type(edit) ? block : block.slice(0, 1), edit.point));
    const Rows rows = goes_by_type(edit) ? rows_of_type(edit, block) : Rows();
    if (rows.empty()) fill(0, means);
    for (Index i = 0; i < std::ssize(rows); ++i) {
      for (std::size_t k = 0; k < rows[i].size(); ++k)
        fill(k, token_of(means, i, rows[i][k], edit.point.width));
    }
    edit.source = means.converted(inspector_->dtype());
  }
  return edits;
}

}  // namespace iclab
