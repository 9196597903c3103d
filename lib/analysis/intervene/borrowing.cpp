#include "analysis/intervene/borrowing.h"

#include "analysis/groups/padding.h"
#include "analysis/intervene/donors.h"
#include "core/error.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

constexpr std::string_view kUnequalLengths =
    "activations can be borrowed only between prompts of one length, or by tokens=TYPE or "
    "position=P";

// A row of scores is tied to its position, since its entries are the keys up to there.
bool goes_by_choice(const Edit& edit) {
  return (edit.tokens.type || edit.tokens.position) && edit.point.rows != HookPoint::Rows::scores;
}

std::string choice_text(const TokenSelector& tokens) {
  return tokens.position ? fmt::format("at the position {}", *tokens.position)
                         : fmt::format("of type {}", tokens.type.value_or(0));
}

void require_counterparts(const Edit& edit, const Prompts& block, const std::vector<Index>& to,
                          const std::vector<Index>& from) {
  if (to.empty() || (goes_by_choice(edit) ? to.size() == from.size() : to == from)) return;
  throw UsageError("{}: the tokens {} stand at {} in a prompt and at {} in its source; {} needs {}",
                   block.record().origin, choice_text(edit.tokens), Value::array_of(to).text(),
                   Value::array_of(from).text(), edit.point.name,
                   goes_by_choice(edit) ? "as many in both" : "the same places");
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

Prompts of_same_lengths(const Prompts& block, const Prompts& donors, std::string_view remedy) {
  const auto fail = [&](const std::string& own, const std::string& other, Index prompt) {
    throw UsageError("{}: {}has {}, but the activations would come from prompts with {}; {}",
                     block.record().origin, prompt < 0 ? "" : "a prompt ", own, other, remedy);
  };
  if (!block.has_tokens() || !donors.has_tokens()) {
    if (points_text(block) != points_text(donors))
      fail(points_text(block), points_text(donors), -1);
    return donors;
  }
  const PromptViews<float> own(block);
  const PromptViews<float> other(donors);
  for (Index i = 0; i < own.size(); ++i) {
    if (own[i].length == other[i].length) continue;
    fail(fmt::format("{} tokens", own[i].length), fmt::format("{} tokens", other[i].length), i);
  }
  return block.positions() == donors.positions() ? donors : padded(donors, block.positions());
}

void Borrowing::require_one_length(const Prompts& block, const Prompts& first) const {
  if (std::ranges::all_of(edits_, goes_by_choice)) return;
  const PromptViews<float> prompts(block);
  if (std::ranges::count(prompts.all(), block.positions(), &Prompt<float>::length) < block.count())
    throw UsageError("{}: {}", block.record().origin, kUnequalLengths);
  of_same_lengths(block.slice(0, 1), first.slice(0, 1), kUnequalLengths);
}

std::vector<Edit> Borrowing::from_donors(const Prompts& block, const Prompts& donors,
                                         ThreadPool& pool) const {
  std::vector<Edit> edits = edits_;
  std::vector<TokenRows> own_rows;
  for (Edit& edit : edits) {
    edit.source = Tensor::zeros(inspector_->dtype(), inspector_->captured_shape(block, edit.point));
    const bool chooses = edit.tokens.type || edit.tokens.position;
    own_rows.push_back(chooses ? rows_of(edit, block) : TokenRows());
  }
  const auto lend = [&](Index first, const Prompts& part) {
    const std::vector<Tensor> captured = inspector_->capture(part, points_, pool);
    for (std::size_t e = 0; e < edits.size(); ++e) {
      const Edit& edit = edits[e];
      if (!goes_by_choice(edit))
        std::ranges::copy(captured[e].bytes(),
                          edit.source.slice(first, part.count()).bytes().begin());
      if (own_rows[e].empty()) continue;
      const TokenRows donor_rows = rows_of(edit, part);
      for (Index i = 0; i < part.count(); ++i) {
        const std::vector<Index>& to = own_rows[e][first + i];
        const std::vector<Index>& from = donor_rows[i];
        require_counterparts(edit, block, to, from);
        for (std::size_t k = 0; goes_by_choice(edit) && k < to.size(); ++k) {
          std::ranges::copy(
              token_of(captured[e], i, from[k], edit.point.width).bytes(),
              token_of(edit.source, first + i, to[k], edit.point.width).bytes().begin());
        }
      }
    }
  };
  inspector_->for_slices(std::ranges::all_of(edits_, goes_by_choice)
                             ? donors
                             : of_same_lengths(block, donors, kUnequalLengths),
                         points_, lend);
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

// An edit that goes token by token counts a whole prompt as one token.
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
      const TokenRows rows = goes_by_choice(edits_[e]) ? rows_of(edits_[e], slice) : TokenRows();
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
        throw UsageError("too few of the first prompts have a token {} for a mean",
                         choice_text(edit.tokens));
      k = std::min(k, known - 1);
      kernels<double>().add_scaled(token.size(), 1 / counts[k], &sums.numbers[e][k * token.size()],
                                   token.values<double>().data());
    };
    const Tensor means = Tensor::zeros(
        DType::f64,
        inspector_->captured_shape(goes_by_choice(edit) ? block : block.slice(0, 1), edit.point));
    const TokenRows rows = goes_by_choice(edit) ? rows_of(edit, block) : TokenRows();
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
