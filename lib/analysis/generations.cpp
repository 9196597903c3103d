#include "analysis/generations.h"

#include "analysis/groups/fixed_groups.h"
#include "analysis/intervene/interventions.h"
#include "core/error.h"
#include "io/files/text_encoding.h"
#include "io/records/lookalikes.h"
#include "io/records/reader.h"
#include "model/provenance.h"
#include "model/token_texts.h"
#include "tasks/source.h"

namespace iclab {
namespace {

// Another model's vocabulary would give plausible nonsense.
std::unique_ptr<Tokenizer> named_tokenizer(const std::string& path, const Model& model) {
  const VocabularyFiles files = load_vocabulary_files(path);
  auto tokenizer = at_place(path, [&] { return std::make_unique<Tokenizer>(files); });
  const Value& trained = model.task.get("vocabulary-hash");
  const std::string own = trained.is_string() ? trained.as_string()
                          : model.imported    ? model.imported->vocabulary_hash
                                              : "";
  if (!own.empty() && own != tokenizer->digest())
    warn(fmt::format("{}: is not the vocabulary that the model was trained with", path));
  return tokenizer;
}

// Null if neither the options nor the model give a vocabulary that can be run.
std::unique_ptr<Tokenizer> tokenizer_for(const GenerateOptions& options, const Model& model) {
  return options.vocabulary.empty() ? own_tokenizer(model)
                                    : named_tokenizer(options.vocabulary, model);
}

// A prompt that is only to be continued needs no targets.
Prompts token_prompts_of(Record record) {
  if (record.kind() == "model")
    throw UsageError("{}: is a second model; pick one with cat-records --split", record.origin);
  const auto tokens = record.tensors.find("tokens");
  if (record.kind() != "prompts" || tokens == record.tensors.end())
    throw UsageError(R"({}: expected prompts of tokens, as in {{"tokens":[1,2,3]}})",
                     record.origin);
  if (!record.tensors.contains("targets") && !record.tensors.contains("label"))
    record.tensors["targets"] = Tensor::zeros(DType::i32, tokens->second.shape());
  return Prompts(std::move(record));
}

// Gathers prompts, continues them a few batches at a time, and writes their rows in order.
class Generations {
 public:
  Generations(const GenerateOptions& options, Model model, RecordWriter& output, ThreadPool& pool,
              Progress& progress)
      : options_(options),
        model_(std::move(model)),
        model_fields_(model_.row_fields()),
        generator_(model_),
        tokenizer_(tokenizer_for(options, model_)),
        inputs_(options.interventions, options.count),
        stops_(make_stop_rule(options.stopping, model_, tokenizer_.get())),
        output_(output),
        pool_(pool),
        progress_(progress) {
    if (options.interventions.any()) {
      interventions_.emplace(inputs_, model_);
      model_fields_ = interventions_->fields().merge(model_fields_);
    }
    model_.weights.clear();
  }

  Index taken() const { return taken_; }
  bool is_full() const { return taken_ == options_.count; }

  void add_text(const std::string& text) {
    if (!tokenizer_) throw UsageError("--text needs a --vocabulary, as the model has none");
    const std::string place = "--text " + excerpt(text);
    const TokenIds ids = at_place(place, [&] { return tokenizer_->encode(to_utf8(text)).ids; });
    if (ids.empty()) throw UsageError("{}: there is no token to go on from", place);
    take(token_prompts_of({Value::object({{"kind", "prompts"}}),
                           {{"tokens", Tensor::of({1, std::ssize(ids)}, ids)}},
                           place}));
  }

  void add_block(const Prompts& block) {
    if (block.is_endless() && !block.record().from_text && !options_.count &&
        !output_.can_be_endless())
      throw UsageError("{}: these prompts never end; give a --count", block.record().origin);
    if (taken_ == 0 && !is_our_task(block.task())) warn_of_lookalike_arrays(block);
    if (taken_ == 0) warn_of_other_vocabulary(model_, block);
    total_ = block.is_endless() ? 0 : block.place().value_or(RunPlace{}).total;
    take(block.slice(0, std::min(block.count(), options_.count.value_or(kMaxCount) - taken_)));
  }

  void finish() {
    if (const auto rest = groups_.finish()) add_group(*rest);
    if (interventions_) interventions_->finish();
    write_waiting();
  }

 private:
  // Prompts are numbered in one run, so they are paired with donors as one task.
  void take(const Prompts& block) {
    taken_ += block.count();
    if (!interventions_) return add_prompts(block, nullptr);
    Record inputs = inputs_only(block.record()).record();
    if (!lenders_) lenders_.emplace(inputs_, Prompts(inputs));
    for (const Prompts& group : groups_.add(Prompts(std::move(inputs)))) add_group(group);
  }

  void add_group(const Prompts& group) {
    const Prompts paired = lenders_.value().attach_to(group);
    Interventions& interventions = interventions_.value();
    interventions.begin_group(paired, pool_);
    interventions.for_slices(paired, {}, [&](Index /*first*/, const Prompts& slice) {
      add_prompts(slice,
                  std::make_shared<std::vector<Edit>>(interventions.edits_for(slice, pool_)));
    });
  }

  // A prompt with an answer goes on from its question.
  void add_prompts(const Prompts& block, const std::shared_ptr<const std::vector<Edit>>& edits) {
    const PromptViews<double> prompts(block);
    for (Index i = 0; i < prompts.size(); ++i) {
      GenerationRequest request =
          request_for(prompts[i], prompts[i].length - prompts[i].answer_tokens);
      request.edits = edits;
      request.place_in_edits = i;
      at_place(block.record().origin, [&] { add(std::move(request)); });
    }
  }

  void write_waiting() {
    const auto results = generator_.generate(waiting_, options_.sampling, stops_, pool_);
    progress_.clear();
    for (std::size_t i = 0; i < results.size(); ++i)
      output_.write_row(row_of(waiting_[i].number, results[i]));
    output_.flush();
    waiting_.clear();
  }

  void add(GenerationRequest request) {
    request.number = requested_++;
    request.new_tokens = options_.new_tokens;
    generator_.check(request);
    waiting_.push_back(std::move(request));
    if (std::ssize(waiting_) < generator_.most_at_once()) return;
    write_waiting();
    progress_.update("prompts", requested_, options_.count.value_or(total_), {});
  }

  Value row_of(Index prompt, const Continuation& result) const {
    Value row = Value::object(
        {{"kind", "generation"}, {"prompt", prompt}, {"ids", Value::array_of(result.ids)}});
    if (tokenizer_) row.set("text", tokenizer_->decode(result.ids));
    row.set("stopped", result.end == Continuation::End::stop);
    if (result.end == Continuation::End::not_finite) row.set("error", "a logit is not finite");
    return row.fill(model_fields_);
  }

  const GenerateOptions& options_;
  Model model_;  // the generator has its weights
  Value model_fields_;
  Generator generator_;
  std::unique_ptr<Tokenizer> tokenizer_;
  InterventionInputs inputs_;
  std::optional<Interventions> interventions_;
  std::optional<Lenders> lenders_;
  FixedGroups groups_{kGroupSize, FixedGroups::Lengths::padded};
  StopRule stops_;
  RecordWriter& output_;
  ThreadPool& pool_;
  Progress& progress_;
  std::vector<GenerationRequest> waiting_;
  Index taken_ = 0;
  Index requested_ = 0;
  Index total_ = 0;  // 0 if it is unknown
};

void add_prompts(RecordReader& input, Generations& generations) {
  while (!generations.is_full()) {
    auto record = input.next();
    if (!record) return;
    generations.add_block(token_prompts_of(std::move(*record)));
  }
}

}  // namespace

void GenerateOptions::declare(Options& options) {
  options.add("text", texts, "continue this text, instead of reading prompts").shown_as("TEXT");
  options.add("new-tokens", new_tokens, kSize, "the most tokens to add to each prompt");
  sampling.declare(options);
  stopping.declare(options);
  options.add("count", count, kPositiveCount, "prompts to take; unset, all");
  options
      .add("vocabulary", vocabulary,
           "an imported model or a Hugging Face folder, for texts; unset, the model's own")
      .shown_as("MODEL");
  interventions.declare(options, "generate");
}

void write_generations(const GenerateOptions& options, const Names& files, RecordWriter& output,
                       ThreadPool& pool, Progress& progress) {
  if (!options.texts.empty() && (files.size() > 1 || options.count))
    throw UsageError("--text is the prompt, so a file of prompts and --count do not apply");
  RecordReader input(files);
  Model model = parse_model(input.next().value());
  model.optimizer_state.clear();
  Generations generations(options, std::move(model), output, pool, progress);
  add_prompts(input, generations);
  for (const std::string& text : options.texts) generations.add_text(text);
  if (generations.taken() == 0 && files.size() == 1 && files[0] != "-") {
    RecordReader standard_input({"-"});
    add_prompts(standard_input, generations);
  }
  if (generations.taken() == 0)
    throw UsageError("the input has no prompts; name a file of them after -, or give --text");
  if (options.count && !generations.is_full()) {
    throw UsageError("the input has {} prompts, fewer than --count {}", generations.taken(),
                     *options.count);
  }
  generations.finish();
}

}  // namespace iclab
