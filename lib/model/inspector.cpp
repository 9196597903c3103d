#include "model/inspector.h"

#include "model/runner.h"

namespace iclab {
namespace {

// Where row r of a prompt's slab lies in a captured tensor, whose prompts may be padded.
template <class T>
T* captured_row(const Tensor& tensor, const HookPoint& point, Index prompt, const Slab<T>& slab,
                Index r) {
  const Shape& shape = tensor.shape();
  T* first = tensor.values<T>().data() + prompt * (tensor.size() / shape[0]);
  if (point.rows != HookPoint::Rows::scores) return first + r * slab.cols;
  const Index tokens = slab.rows / point.heads;
  return first + (r / tokens * shape[2] + r % tokens) * shape[3];
}

template <class T>
class Capture : public Hooks<T> {
 public:
  Capture(std::span<const HookPoint> points, std::span<const Tensor> tensors, Index first_prompt)
      : points_(points), tensors_(tensors), first_prompt_(first_prompt) {}

  bool wants(const HookPoint& point) const override {
    return std::ranges::count(points_, point.name, &HookPoint::name) > 0;
  }

  void visit(const HookPoint& point, Index prompt, const Slab<T>& slab) override {
    for (std::size_t i = 0; i < points_.size(); ++i) {
      if (points_[i].name != point.name) continue;
      for (Index r = 0; r < slab.rows; ++r) {
        std::ranges::copy(slab.row(r),
                          captured_row(tensors_[i], point, first_prompt_ + prompt, slab, r));
      }
    }
  }

 private:
  std::span<const HookPoint> points_;
  std::span<const Tensor> tensors_;
  Index first_prompt_;
};

template <class T>
class Editor : public Hooks<T> {
 public:
  Editor(std::span<const Edit> edits, const EncoderSpec& encoder, const Pass<T>& pass,
         Index first_prompt)
      : edits_(edits), encoder_(encoder), prompts_(pass.prompts), first_prompt_(first_prompt) {}

  bool wants(const HookPoint& point) const override {
    return std::ranges::any_of(edits_,
                               [&](const Edit& edit) { return edit.point.name == point.name; });
  }

  void visit(const HookPoint& point, Index prompt, const Slab<T>& slab) override {
    for (const Edit& edit : edits_) {
      if (edit.point.name == point.name) apply(edit, prompt, slab);
    }
  }

 private:
  std::vector<bool> chosen_rows(TokenSelector tokens, const Prompt<T>& prompt, Index rows) const {
    const bool is_every_row = tokens.kind == Tokens::all && !tokens.type;  // BOS too
    std::vector<bool> chosen(rows, is_every_row);
    if (is_every_row) return chosen;
    for (const auto place : select_tokens(encoder_, tokens.kind, prompt.length, prompt.examples)) {
      if (place.row < rows)
        chosen[place.row] = !tokens.type || prompt.token_types[place.point] == *tokens.type;
    }
    return chosen;
  }

  void apply(const Edit& edit, Index prompt, const Slab<T>& slab) const {
    // Heads are groups of rows in scores, and groups of columns elsewhere.
    const bool is_scores = edit.point.rows == HookPoint::Rows::scores;
    const Index tokens = is_scores ? slab.rows / edit.point.heads : slab.rows;
    const Index cols = edit.head && !is_scores ? slab.cols / edit.point.heads : slab.cols;
    const Index first_col = is_scores ? 0 : edit.head.value_or(0) * cols;
    const std::vector<bool> chosen = chosen_rows(edit.tokens, prompts_[prompt], tokens);
    for (Index r = 0; r < slab.rows; ++r) {
      if (!chosen[r % tokens] || (is_scores && edit.head && r / tokens != *edit.head)) continue;
      T* target = slab.row(r).data() + first_col;
      if (edit.replacement.size() == 0) {
        std::fill_n(target, cols, T{0});
      } else {
        const Index source = edit.replacement.shape()[0] == 1 ? 0 : first_prompt_ + prompt;
        std::copy_n(captured_row(edit.replacement, edit.point, source, slab, r) + first_col, cols,
                    target);
      }
    }
  }

  std::span<const Edit> edits_;
  const EncoderSpec& encoder_;
  std::span<const Prompt<T>> prompts_;
  Index first_prompt_;
};

template <class T>
class TypedInspector : public Inspector {
 public:
  explicit TypedInspector(const Model& model) : runner_(model) {}
  const Network& network() const override { return runner_.network(); }

  std::vector<Tensor> capture(const Prompts& block, std::span<const HookPoint> points,
                              ThreadPool& pool) const override {
    std::vector<Tensor> tensors;
    Index last_block = -1;
    for (const HookPoint& point : points) {
      const Shape shape = captured_shape(block, point);
      const bool has_padding = block.find("lengths") != nullptr;
      tensors.push_back(has_padding ? Tensor::zeros(kDTypeOf<T>, shape)
                                    : Tensor(kDTypeOf<T>, shape));
      last_block = std::max(last_block, point.block);
    }
    runner_.for_passes(block, pool, [&](Pass<T>& pass, Index first) {
      Capture<T> hooks(points, tensors, first);
      pass.hooks = &hooks;
      Var<T> x = network().encoder().forward(pass);
      for (Index b = 0; b <= last_block; ++b) x = step(pass, network().blocks()[b], x);
    });
    return tensors;
  }

  std::vector<Predictions> predict(const Prompts& block, Coverage coverage,
                                   std::span<const std::vector<Edit>> variants,
                                   ThreadPool& pool) const override {
    std::vector<Predictions> results(variants.size() + 1,
                                     runner_.blank_predictions(block, coverage));
    runner_.for_passes(block, pool, [&](Pass<T>& pass, Index first) {
      const Network& net = network();
      const auto streams =
          pass.template array<Var<T>>(std::ssize(net.blocks()) + 1);  // entering each block
      streams[0] = net.encoder().forward(pass);
      for (std::size_t b = 0; b < net.blocks().size(); ++b)
        streams[b + 1] = step(pass, net.blocks()[b], streams[b]);
      Runner<T>::store(pass,
                       net.predict_from(pass, streams.back(), std::ssize(net.blocks()), coverage),
                       first, results[0]);
      for (std::size_t v = 0; v < variants.size(); ++v) {
        const auto mark = pass.tape.arena().mark();
        Editor<T> hooks(variants[v], net.spec().encoder, pass, first);
        Pass<T> edited = pass;  // what the encoder sets in it goes with the rewind
        edited.hooks = &hooks;
        Index start = std::ssize(net.blocks());
        for (const Edit& edit : variants[v]) start = std::min(start, edit.point.block);
        const Var<T> x = start < 0 ? net.encoder().forward(edited) : streams[start];
        Runner<T>::store(pass, net.predict_from(edited, x, std::max<Index>(start, 0), coverage),
                         first, results[v + 1]);
        pass.tape.arena().rewind(mark);
      }
    });
    return results;
  }

 private:
  static Var<T> step(Pass<T>& pass, const Block& block, Var<T> x) {
    return block.forward_into(pass, x, pass.tape.result(x->rows, block.output_width()));
  }

  Runner<T> runner_;
};

}  // namespace

Shape Inspector::captured_shape(const Prompts& block, const HookPoint& point) const {
  const Spec& spec = network().spec();
  const TokenLayout layout(spec.encoder, block.positions(), block.positions() - block.queries());
  const bool is_per_token = point.rows == HookPoint::Rows::tokens;
  const Index rows =
      is_per_token ? layout.tokens() : key_count(spec.blocks[point.block].attention.mask, layout);
  if (point.rows == HookPoint::Rows::scores)
    return {block.count(), point.heads, layout.tokens(), rows};
  if (point.heads > 0) return {block.count(), rows, point.heads, point.width / point.heads};
  return {block.count(), rows, point.width};
}

Index Inspector::prompts_per_slice(const Prompts& block, std::span<const HookPoint> points) const {
  constexpr double kNumbersPerSlice = 1 << 20;
  double numbers = 1;
  for (const HookPoint& point : points)
    numbers += element_count(captured_shape(block, point)) / static_cast<double>(block.count());
  return std::max<Index>(1, static_cast<Index>(kNumbersPerSlice / numbers));
}

std::unique_ptr<Inspector> make_inspector(const Model& model) {
  if (model.precision == Precision::f32) return std::make_unique<TypedInspector<float>>(model);
  return std::make_unique<TypedInspector<double>>(model);
}

}  // namespace iclab
