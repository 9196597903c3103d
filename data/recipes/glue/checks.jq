# The paper's findings are each about the best setting of a grid, so a family stands for its best
# variant by the mean over seeds. The published table of numbers was not available.
include "verdicts";
include "scores";

($tuned_rows | runs) as $runs |

def best($set; test):
  $runs | map(select(.set == $set and test)) | group_by(.variant)
  | map({variant: .[0].variant} + (map(.value) | over_runs)) | max_by(.samples | mean);

# How many points the best run that passes `upper` is above the best that passes `lower`.
def lead($set; upper; lower):
  best($set; upper) as $a | best($set; lower) as $b
  | if $a and $b then difference_of($a; $b) + {variants: "\($a.variant) against \($b.variant)"}
    else {error: "not run"} end
  | named($set);
def signed($is_above): if $is_above then at_least(0) else at_most(0) end;

def is_plain: .family == "plain";
def is_augmented: .family | IN("values", "keys", "both");
def is_combined: .family | contains(",");
def best_pair($set): if $set == "sts-b" then "alpha,values" else "values,negatives" end;
def finding($name; $published; $statement; rows):
  claim($name; $published; $statement; "scores.svg"; "make glue SIZE=paper GLUE=FOLDER BERT=FOLDER";
    rows | if .error == "not run" then .verdict = .error else . end);

claim("constructions"; "with alpha = beta = 0, and a parallel branch that starts at zero, the attention is the pretrained one";
  "With all three modifications at strength zero, BERT's loss is that of plain BERT."; null;
  "edit-model bert --alpha 0 --augment both --negatives 0.2 --beta 0";
  $neutral_rows | map(select(.metric | IN("cross_entropy", "mse")).value) | (.[0] - .[1] | fabs) as $gap
  | {quantity: "difference in loss", value: $gap} | exactly_at_most(1e-6)),

finding("scores";
  "for orientation, cased BERT in the examples of transformers: CoLA 56.5; MRPC 88.9 and 84.1; STS-B 88.6 and 88.5; RTE 65.7";
  "The dev scores of plain BERT, and of the best variant with augmented values. The error is over seeds, or for one run over sentences.";
  sets[] as $set | ("plain", "values") as $family | metrics_of($set)[] as $metric | best($set; .family == $family).variant as $variant
  | $tuned_rows | map(select(.set == $set and .variant == $variant and .metric == $metric))
  | if length == 0 then {error: "not run"} elif length == 1 then .[0]
  | {value: (100 * .value), se: (.se | if . then 100 * . else . end), runs: 1}
    else map(100 * .value) | over_runs end
  | named("\($set), \($variant // $family): \($metric)")),

finding("regularised"; "regularised attention beats plain BERT, except on RTE";
  "The best alpha scores above plain BERT on CoLA, MRPC and STS-B, and not on RTE.";
  sets[] as $set | lead($set; .family == "alpha"; is_plain) | signed($set != "rte")),

finding("large-alpha"; "a large alpha of either sign hurts badly";
  "The better of alpha = -0.5 and 0.5 scores at least 5 points below plain BERT.";
  sets[] as $set | lead($set; .variant | IN("alpha-0.5", "alpha+0.5"); is_plain) | at_most(-5)),

finding("augmented"; "augmented attention beats plain BERT on all four sets";
  "The best parallel augmentation scores above plain BERT.";
  sets[] as $set | lead($set; is_augmented; is_plain) | at_least(0)),

finding("values-alone"; "augmenting the values alone helps most";
  "Augmented values score above augmented keys, and above both together.";
  sets[] as $set | lead($set; .family == "values"; .family | IN("keys", "both")) | at_least(0)),

finding("parallel"; "for BERT the augmentation is a parallel branch, in place of the serial form of the synthetic tasks";
  "The best parallel augmentation scores above the best serial one.";
  sets[] as $set | lead($set; is_augmented; .family | startswith("serial")) | at_least(0)),

finding("negatives"; "negative samples beat plain BERT only on CoLA and STS-B";
  "The best negative samples score above plain BERT on CoLA and STS-B, and not on MRPC and RTE.";
  sets[] as $set | lead($set; .family == "negatives"; is_plain) | signed($set | IN("cola", "sts-b"))),

finding("best-combination";
  "augmented with negative is the best combination on CoLA, MRPC and RTE, and regularised with augmented on STS-B";
  "That pair scores above the other pairs, and above all three together.";
  sets[] as $set | lead($set; .family == best_pair($set); is_combined and .family != best_pair($set)) | at_least(0)),

finding("combinations"; "no combination beats the augmentation alone";
  "The best combination does not score above the best parallel augmentation.";
  sets[] as $set | lead($set; is_combined; is_augmented) | at_most(0))
