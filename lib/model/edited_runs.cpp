#include "model/edited_runs.h"

#include <map>

#include "model/runner.h"

namespace iclab {
namespace {

// Whether the state of every mixer is a row for each token, so that it can be cut at any token.
bool can_resume_at_any_token(const Spec& spec) {
  const auto is_plain = [](const BlockSpec& block) {
    return !block.has_other_mixer() && block.attention().conv == 0 &&
           !block.attention().edits.any();
  };
  return spec.is_causal() && !spec.readout.pooler && !spec.readout.padding &&
         std::ranges::all_of(spec.blocks, is_plain);
}

// One prompt under one variant.
struct EditedPrompt {
  Index variant;
  Index prompt;  // of the pass
  Index past;    // tokens that are not run again
  Index end;     // and neither are those from here on
};

// The variants whose first edit is at one hook.
struct SharedStart {
  Index block = 0;
  const HookPoint* z = nullptr;  // of that block's attention, if the edits come no earlier
  std::vector<EditedPrompt> prompts{};
};

// Copies out one activation of the plain run.
class KeepingHooks : public Hooks {
 public:
  KeepingHooks(const HookPoint* point, Var kept) : point_(point), kept_(kept) {}
  bool wants(const HookPoint& point) const override {
    return point_ != nullptr && point.number == point_->number;
  }
  Var apply(Tape& tape, const HookPoint& /*point*/, Var x,
            std::span<const Slab> /*slabs*/) override {
    tape.run(op::Copy{x->size(), x->value, kept_->value});
    return x;
  }

 private:
  const HookPoint* point_;
  Var kept_;
};

class ResumingHooks : public EditHooks {
 public:
  ResumingHooks(EditHooks edits, const HookPoint* point, Var activation)
      : EditHooks(std::move(edits)), point_(point), activation_(activation) {}
  Var known(const HookPoint& point) const override {
    return point_ != nullptr && point.number == point_->number ? activation_ : nullptr;
  }

 private:
  const HookPoint* point_;
  Var activation_;
};

class VariantRunner {
 public:
  VariantRunner(const Network& network, Pass& pass, Index first_prompt, const EditedRuns& runs,
                std::span<Predictions> results)
      : network_(network),
        spec_(network.spec()),
        depth_(std::ssize(spec_.blocks)),
        pass_(pass),
        first_prompt_(first_prompt),
        runs_(runs),
        results_(results),
        coverage_(results[0].first == 0 ? Coverage::all : Coverage::queries),
        can_resume_(can_resume_at_any_token(spec_)),
        looks_back_(spec_.is_causal() && !spec_.readout.pooler && !spec_.readout.padding),
        z_points_(depth_),
        z_(depth_) {}

  void run(Index most_rows) {
    network_.encoder().lay_out(pass_);
    find_predicted_rows();
    for (Index v = 0; v < std::ssize(runs_.variants); ++v) plan(v);
    run_plain();
    for (const auto& [number, start] : starts_) {
      const std::span<const EditedPrompt> prompts(start.prompts);
      // Batches of even size, so that no small one is left to read all the weights for itself.
      Index left = 0;
      for (const EditedPrompt& p : prompts) left += p.end - p.past;
      for (std::size_t first = 0, end = 0; first < prompts.size(); first = end) {
        const Index share = ceil_div(left, ceil_div(left, most_rows));
        Index rows = 0;
        for (; rows < share; ++end) rows += prompts[end].end - prompts[end].past;
        left -= rows;
        run_batch(start, prompts.subspan(first, end - first));
      }
    }
  }

 private:
  void find_predicted_rows() {
    pass_.prompts.for_each([&](Index i, const auto& prompt) {
      auto& [first, last] = predicted_.emplace_back(kMaxCount, -1);
      for (Index t = first_covered(prompt, coverage_); t < prompt.length; ++t) {
        if (!pass_.predicts(prompt, t)) continue;
        last = pass_.rows[i].layout.row_of(t);
        first = std::min(first, last);
      }
    });
  }

  SharedStart& start_at(const HookPoint& point) {
    const auto [found, is_new] = starts_.try_emplace(point.number, SharedStart{point.block});
    if (is_new && point.block >= 0) {
      const HookPoint* z = network_.blocks()[point.block].resumable_at();
      if (z != nullptr && z->number <= point.number) found->second.z = z_points_[point.block] = z;
    }
    return found->second;
  }

  void plan(Index variant) {
    const std::vector<Edit>& edits = runs_.variants[variant];
    if (edits.empty()) return;
    SharedStart& start = start_at(
        std::ranges::min_element(edits, {}, [](const Edit& e) { return e.point.number; })->point);
    pass_.prompts.for_each([&](Index i, const auto& prompt) {
      const Index unchanged =
          runs_.unchanged_tokens.empty() ? 0 : runs_.unchanged_tokens[first_prompt_ + i];
      Index past = kMaxCount;
      for (const Edit& edit : edits) {
        const std::vector<Index> rows = selected_rows(spec_.encoder, edit.tokens, prompt);
        const auto row = std::ranges::lower_bound(rows, unchanged);
        if (row != rows.end()) past = std::min(past, *row);
      }
      const auto [first, last] = predicted_[i];
      if (past == kMaxCount || last < 0 || (looks_back_ && past > last)) return;
      // After the last attention no token sees another.
      if (start.z != nullptr && start.block + 1 == depth_) past = std::max(past, first);
      const bool stops_early = looks_back_ && prompt.tokens != nullptr;
      start.prompts.push_back(
          {variant, i, can_resume_ ? past : 0, stops_early ? last + 1 : pass_.rows[i].count});
      keeps_state_ = keeps_state_ || start.prompts.back().past > 0;
    });
  }

  void run_plain() {
    Tape& tape = pass_.tape;
    if (keeps_state_) {
      std::vector<Index> tokens;
      for (const PromptRows& rows : pass_.rows) tokens.push_back(rows.count);
      state_.reserve(tape, tokens);
      pass_.state = &state_;
    }
    streams_.push_back(network_.encoder().forward(pass_));
    for (Index b = 0; b < depth_; ++b) {
      if (z_points_[b] != nullptr) z_[b] = tape.result(pass_.row_count(), z_points_[b]->width);
      KeepingHooks hooks(z_points_[b], z_[b]);
      Pass own = pass_;
      own.hooks = &hooks;
      streams_.push_back(network_.blocks()[b].forward_and_free(own, streams_[b]));
    }
    const Tape::Mark mark = tape.mark();
    Runner::store(pass_, network_.predict_from(pass_, streams_.back(), depth_, coverage_),
                  first_prompt_, results_[0]);
    tape.rewind(mark);
    for (Predictions& result : results_.subspan(1)) {
      for (Index i = 0; i < pass_.prompts.size(); ++i)
        result.copy_prompt(results_[0], first_prompt_ + i);
    }
  }

  // Edits choose their tokens in the whole prompts, and the network runs the shortened ones.
  PromptSpan prompts_of(std::span<const EditedPrompt> batch, bool shortened) const {
    return pass_.prompts.visit([&]<class T>(std::span<const Prompt<T>> all) {
      const auto chosen = pass_.tape.array<Prompt<T>>(std::ssize(batch));
      for (std::size_t i = 0; i < batch.size(); ++i) {
        chosen[i] = all[batch[i].prompt];
        if (shortened) chosen[i].length -= pass_.rows[batch[i].prompt].count - batch[i].end;
      }
      return PromptSpan(std::span<const Prompt<T>>(chosen));
    });
  }

  void run_batch(const SharedStart& start, std::span<const EditedPrompt> batch) {
    Tape& tape = pass_.tape;
    const Tape::Mark mark = tape.mark();
    std::vector<PromptEdits> edits;
    std::vector<Runner::Destination> destinations;
    std::vector<NetworkState::Branch> branches;
    std::vector<Index> rows;  // of the plain run
    for (const auto [variant, prompt, past, end] : batch) {
      const PromptRows& plain = pass_.rows[prompt];
      edits.push_back({runs_.variants[variant], first_prompt_ + prompt});
      destinations.push_back({&results_[variant + 1], first_prompt_ + prompt});
      branches.push_back({prompt, past, end});
      for (Index row = past; row < end; ++row) rows.push_back(plain.first + row);
    }
    const auto gathered = [&](Var x) { return gather_rows(tape, x, rows); };
    NetworkState state = state_.branched(branches);
    Pass edited = pass_;
    edited.prompts = prompts_of(batch, true);
    edited.state = std::ranges::any_of(batch, [](const EditedPrompt& p) { return p.past > 0; })
                       ? &state
                       : nullptr;
    ResumingHooks hooks({std::move(edits), spec_.encoder, prompts_of(batch, false)}, start.z,
                        start.z != nullptr ? gathered(z_[start.block]) : nullptr);
    edited.hooks = &hooks;
    network_.encoder().lay_out(edited);
    if (spec_.loop_layers) edited.embedded = gathered(streams_[0]);
    const Var x =
        start.block < 0 ? network_.encoder().forward(edited) : gathered(streams_[start.block]);
    Runner::store(edited,
                  network_.predict_from(edited, x, std::max<Index>(start.block, 0), coverage_),
                  destinations);
    tape.rewind(mark);
  }

  const Network& network_;
  const Spec& spec_;
  Index depth_;
  Pass& pass_;
  Index first_prompt_;
  const EditedRuns& runs_;
  std::span<Predictions> results_;
  Coverage coverage_;
  bool can_resume_;
  bool looks_back_;  // no prediction depends on a later token
  bool keeps_state_ = false;

  std::vector<std::pair<Index, Index>> predicted_;  // each prompt's first and last such token
  std::map<Index, SharedStart> starts_;             // by the number of the hook
  // Of the plain run, for each block.
  std::vector<const HookPoint*> z_points_;
  std::vector<Var> z_;
  std::vector<Var> streams_;  // as they enter it
  NetworkState state_;
};

}  // namespace

void run_variants(const Network& network, Pass& pass, Index first_prompt, const EditedRuns& runs,
                  Index most_rows, std::span<Predictions> results) {
  VariantRunner(network, pass, first_prompt, runs, results).run(most_rows);
}

}  // namespace iclab
