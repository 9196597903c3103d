#include "model/edits.h"

namespace iclab {
namespace {

// Runs of entries with their new numbers, from the edits of any number of prompts.
class EditBatch {
 public:
  // Heads are groups of rows in scores, and groups of columns elsewhere.
  void add(const Edit& edit, Index prompt, const Slab& slab, const std::vector<Index>& tokens) {
    const bool is_scores = edit.point.rows == HookPoint::Rows::scores;
    const Index groups = is_scores ? edit.point.heads : 1;
    const Index rows = slab.rows / groups;
    const Index cols = edit.head && !is_scores ? slab.cols / edit.point.heads : slab.cols;
    const Index first_col = is_scores ? 0 : edit.head.value_or(0) * cols;
    for (Index group = 0; group < groups; ++group) {
      if (is_scores && edit.head && group != *edit.head) continue;
      for (const Index token : tokens) {
        if (token < slab.past || token >= slab.past + rows) continue;
        const Index r = group * rows + token - slab.past;
        pieces_.push_back({{.to = slab.row_offset(r) + first_col,
                            .from = source_offset(edit, prompt, slab, r, first_col, cols),
                            .count = cols},
                           &edit});
        numbers_ += cols;
      }
    }
  }

  template <class T>
  Var applied_to(Tape& tape, Var x, EditMode mode) const {
    if (pieces_.empty()) return x;
    const auto runs = tape.array<EntryRun>(std::ssize(pieces_));
    const auto numbers = tape.array<T>(numbers_);
    Index used = 0;
    for (std::size_t i = 0; i < runs.size(); ++i) {
      const auto& [run, edit] = pieces_[i];
      runs[i] = {run.to, used, run.count};
      const auto to = numbers.subspan(std::exchange(used, used + run.count), run.count);
      if (edit->source.size() == 0) {
        std::ranges::fill(to, T{0});
      } else {
        std::ranges::transform(edit->source.template values<T>().subspan(run.from, run.count),
                               to.begin(),
                               [scale = static_cast<T>(edit->scale)](T v) { return scale * v; });
      }
    }
    return edit_entries(
        tape, x, {.runs = runs, .source = tape.constant(1, numbers_, numbers), .mode = mode});
  }

 private:
  static Index source_offset(const Edit& edit, Index prompt, const Slab& slab, Index r,
                             Index first_col, Index cols) {
    const Tensor& source = edit.source;
    if (source.size() == 0) return 0;
    if (source.rank() == 1) return source.size() == cols ? 0 : first_col;
    const Index row =
        captured_offset(source, edit.point, source.shape()[0] == 1 ? 0 : prompt, slab, r);
    return source.size() == source.shape()[0] * source.shape()[1] * cols ? row : row + first_col;
  }

  std::vector<std::pair<EntryRun, const Edit*>> pieces_;
  Index numbers_ = 0;
};

}  // namespace

std::vector<PromptEdits> edits_for_pass(std::span<const Edit> edits, const Pass& pass,
                                        Index first) {
  std::vector<PromptEdits> each(pass.prompts.size());
  for (PromptEdits& own : each) own = {edits, first++};
  return each;
}

Index captured_offset(const Tensor& tensor, const HookPoint& point, Index prompt, const Slab& slab,
                      Index r) {
  const Shape& shape = tensor.shape();
  const Index each = tensor.size() / shape[0];
  if (point.rows != HookPoint::Rows::scores)
    return prompt * each + (slab.past + r) * (each / shape[1]);
  const Index tokens = slab.rows / point.heads;
  return prompt * each + (r / tokens * shape[2] + slab.past + r % tokens) * shape[3];
}

EditHooks::EditHooks(std::vector<PromptEdits> edits, const EncoderSpec& encoder, PromptSpan prompts)
    : edits_(std::move(edits)), encoder_(encoder), prompts_(prompts) {
  const Edit* latest = nullptr;
  for (const PromptEdits& own : edits_) {
    if (std::exchange(latest, own.edits.data()) == own.edits.data()) continue;
    for (const Edit& edit : own.edits) {
      if (!EditHooks::wants(edit.point)) points_.push_back(&edit.point);
    }
  }
}

bool EditHooks::wants(const HookPoint& point) const {
  return std::ranges::count(points_, point.name, &HookPoint::name) > 0;
}

bool EditHooks::reaches(Index block) const {
  return std::ranges::count(points_, block, &HookPoint::block) > 0;
}

// The first edit of every prompt acts at once, and then the second, since they may overlap.
Var EditHooks::apply(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> slabs) {
  std::vector<std::array<EditBatch, 2>> rounds;  // by mode
  prompts_.for_each([&](Index i, const auto& prompt) {
    std::size_t round = 0;
    for (const Edit& edit : edits_[i].edits) {
      if (edit.point.name != point.name) continue;
      if (round == rounds.size()) rounds.emplace_back();
      rounds[round++][static_cast<std::size_t>(edit.mode)].add(
          edit, edits_[i].prompt, slabs[i], selected_rows(encoder_, edit.tokens, prompt));
    }
  });
  for (const auto& round : rounds) {
    for (const EditMode mode : {EditMode::replace, EditMode::add}) {
      const EditBatch& batch = round[static_cast<std::size_t>(mode)];
      x = tape.precision() == Precision::f32 ? batch.applied_to<float>(tape, x, mode)
                                             : batch.applied_to<double>(tape, x, mode);
    }
  }
  return x;
}

}  // namespace iclab
