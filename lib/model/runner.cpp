#include "model/runner.h"

#include "nn/fit.h"

namespace iclab {
namespace {

template <class T>
class ModelPredictor : public Predictor {
 public:
  explicit ModelPredictor(const Model& model) : runner_(model) {}

  Predictions predict(const Prompts& block, Coverage coverage, ThreadPool& pool) override {
    Predictions predictions = runner_.blank_predictions(block, coverage);
    runner_.for_passes(block, pool, [&](Pass<T>& pass, Index first) {
      Runner<T>::store(pass, runner_.network().predict(pass, coverage), first, predictions);
    });
    return predictions;
  }

 private:
  Runner<T> runner_;
};

}  // namespace

template <class T>
Runner<T>::Runner(const Model& model)
    : network_(model.spec), weights_(network_.parameters().to_buffer<T>(model.weights)) {}

template <class T>
void Runner<T>::for_passes(const Prompts& block, ThreadPool& pool,
                           const std::function<void(Pass<T>&, Index)>& work) const {
  const PromptViews<T> prompts(block);
  require_fit(network_.spec(), block, prompts, pool.size(), Use::scoring);
  const Index each = prompts_per_pass(network_.spec(), block.positions(), prompts[0].examples);
  pool.run(ceil_div(prompts.size(), each), [&](Index job, Index /*thread*/) {
    thread_local Tape<T>
        tape;  // shared by all models, so that holding many costs only their weights
    tape.reset();
    const Index first = job * each;
    Pass<T> pass{tape, network_.parameters(), weights_.data(),
                 prompts.all().subspan(first, std::min(each, prompts.size() - first))};
    work(pass, first);
  });
}

template <class T>
Predictions Runner<T>::blank_predictions(const Prompts& block, Coverage coverage) const {
  const ReadoutSpec& readout = network_.spec().readout;
  return {block, coverage, readout.outputs, readout.loss == Loss::cross_entropy};
}

template <class T>
void Runner<T>::store(const Pass<T>& pass, Var<T> result, Index first_prompt,
                      Predictions& predictions) {
  const T* next = result->value;
  for (const Prompt<T>& prompt : pass.prompts) {
    const Index count = (prompt.length - predictions.first) * predictions.outputs;
    std::copy_n(next, count, predictions.at(first_prompt++, predictions.first));
    next += count;
  }
}

template class Runner<float>;
template class Runner<double>;

std::unique_ptr<Predictor> make_model_predictor(const Model& model) {
  if (model.precision == Precision::f32) return std::make_unique<ModelPredictor<float>>(model);
  return std::make_unique<ModelPredictor<double>>(model);
}

}  // namespace iclab
