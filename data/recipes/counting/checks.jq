# One or more `check` rows for each claim. Where a claim is in words, its `statement` says which
# number stands for it here.
include "verdicts";
import "published" as $published;

def accuracy: map(select(.metric == "accuracy"));
def relation_based: .mixer | IN("bos+sftm", "bos", "dot");
def has_attention: .mixer | startswith("lin") | not;
def mean_of(test): map(select(test) | scored) | over_runs;
def by_model(f): group_by(.model.name)[] | .[0].model.name as $name | by_seed(f) | named($name);
def by_width(f): group_by(.model.width)[] | .[0].model.width as $d | by_seed(f) | named("d = \($d)");
def as_trained($rows): .scale = if $rows[0].step >= 156500 then "full" else "reduced" end;
def steps_note($rows): .note = "After \($rows[0].step) steps; the paper trains for 156,500." | as_trained($rows);
def cell($cell): $cells_rows | accuracy | map(select(.cell == $cell));
# A part of the diagram says so. It can miss a mixer's smallest model, and so cannot contradict the paper on that.
def is_whole_diagram: ($phase_rows | accuracy | length) >= 14 * 14 * 6 * 5;
def part_note: if .scale == "full" and (is_whole_diagram | not)
  then .note = "From \($phase_rows | accuracy | length) of the paper's 5,880 runs, each at its full length." else . end;
def in_full: as_trained($cells_rows);

# The lowest accuracy of the mixers that pass `ahead`, less the highest of those that pass `behind`.
def lead($cell; ahead; behind): cell($cell)
  | by_seed(score_difference(map(select(ahead)) | min_by(.value) | scored; map(select(behind)) | max_by(.value) | scored)) | in_full;
def lead($cell; test): lead($cell; test; test | not);
def best_in_phase(test): $phase_rows | accuracy | map(select(test))
  | if . == [] then {error: "the grid has no such cell"} else max_by(.value) | scored end;

def constructed($cases): $constructions_rows[] | select(.cases == $cases and .quantity == "accuracy")
  | {quantity: (.model | "\(.name), d = \(.width), p = \(.["mlp-width"]), \(.vectors), kappa \(.kappa * 1000 | round / 1000)"),
     value, expected, verdict};

# The example is 1 1 2 1 1 1 3 4 4 4.
def token_at: [1, 1, 2, 1, 1, 1, 3, 4, 4, 4][.];
def map_of($name): $maps_rows | map(select(.model.name == $name));
def mean_value(test): map(select(test).value) | mean;
def bos_weight($position): the(.key == 0 and .query == $position + 1);

# The share of the variance of `value` that remains within groups of equal f.
def unexplained_by(f): def squares: (map(.value) | mean) as $mean | map(pow(.value - $mean; 2)) | add;
  ratio(group_by(f) | map(squares) | add; squares);
def own_share: [.a1, .a2, 1 - .a1 - .a2][.token] * 1e6 | round;
# Of the changes of class along each line of mixtures, the share that go the commoner way.
def steadiness:
  [group_by(.mixture, .token)[] | map(.value) | . as $classes | range(1; length) | $classes[.] - $classes[. - 1] | select(. != 0)]
  | ratio([(map(select(. > 0)) | length), (map(select(. < 0)) | length)] | max; length);

# Accuracy in variant $a less that in $b, over all mixers and cells.
def gain($a; $b; test): $variants_rows | accuracy | map(select(test))
  | by_seed(mean_value(.variant == $a) - mean_value(.variant == $b));
def task_accuracy($problem; test): $tasks_rows | accuracy | map(select(.problem == $problem and test)) | by_model(.[0] | scored);

claim("published-cells"; "the mean final accuracy of 5 runs, in cells of the phase diagram";
  "Our mean is within 10 points of the published one where p is at most 4, and within 4 points elsewhere. A wider gap is a violation only "
  + "if it is clear of both errors, ours and the published one."; "cells.svg";
  "gen-task histogram | train --arch counting --mixing dot --width 32 --mlp-width 4 | eval-risk --held-out --count 3000";
  $cells_rows | accuracy | group_by(.cell, .mixer)[] | .[0] as $run | mean_of(true)
  | matches($published[0][$run.cell][$run.mixer] / 100; if $run.model["mlp-width"] <= 4 then 0.1 else 0.04 end)
  | .expected_se = $published[0].deviations[$run.cell][$run.mixer] / 100 / (5 | sqrt) | in_full
  | named($run | "\(.mixer), d = \(.model.width), p = \(.model["mlp-width"])")
  | if $run | .cell == "8x32" and .mixer == "bos"
    then .note = "At d = 8 some runs stall with two tokens' embeddings merged, so a mean of 5 is noisy." else . end),

claim("two-strategies"; "bos, bos+sftm and dot count by comparing tokens and need few hidden units; the others need an inventory";
  "At d = 32 and p = 4, the worst of those three is at least 30 points above the best of the others."; "phase.svg";
  "make counting"; lead("32x4"; relation_based) | at_least(0.3) | named("lead in accuracy")),

claim("attention-tolerates-small-d"; "dot-product mixers count with d well below T";
  "At d = 8 and p = 32, the worst mixer with attention is at least 15 points above the best linear one."; null;
  "make counting"; lead("8x32"; has_attention) | at_least(0.15) | named("lead in accuracy")),

claim("representable-but-not-learned"; "with one hidden unit at d = 32, bos+sftm, bos and dot reach only 50%, 40% and 72%";
  "Hand-set weights count exactly there (see `constructions`), and the mean accuracy of trained ones is at most 90%."; null;
  "gen-task histogram | train --arch counting --mixing dot --width 32 --mlp-width 1 | eval-risk --held-out --count 3000";
  cell("32x1") | map(select(relation_based)) | by_model(.[0] | scored) | at_most(0.9) | .ceiling = true | in_full),

claim("softmax-helps-at-tiny-d"; "at d = 4 and p = 128, a softmax lifts bos from 62% to 83%, and dot from 63% to 78%";
  "In that cell, each of the two is more accurate with a softmax than without."; null;
  "gen-task histogram | train --arch counting --mixing dot --softmax --width 4 --mlp-width 128 | eval-risk --held-out --count 3000";
  ("bos", "dot") as $mixer
  | if cell("4x128") == [] then {error: "not run", verdict: "not run"} else lead("4x128"; .mixer == "\($mixer)+sftm"; .mixer == $mixer) end
  | at_least(0) | named("\($mixer): gain from the softmax")),

claim("hard-corners"; "no run passes 71% at d <= 3, and no inventory model 26% at p = 1";
  "The best run of our phase diagram in each of those corners stays below that ceiling."; "parameters.svg"; "make counting";
  (best_in_phase(.d <= 3) | named("d <= 3") | at_most(0.71)),
  (best_in_phase(.p == 1 and (relation_based | not)) | named("inventory, p = 1") | at_most(0.26))
  | .ceiling = true | steps_note($phase_rows) | part_note),

claim("parameter-efficiency"; "the mixers that compare tokens reach 99% with far fewer parameters than those that keep an inventory";
  "In our phase diagram, take each mixer's smallest model that reaches 99%. The largest of those of bos+sftm, bos and dot is smaller than "
  + "the smallest of the others. The authors take the best of all epochs and 5 runs, and we take final accuracies."; "parameters.svg";
  "make counting";
  def smallest(test): $phase_rows | accuracy | map(select(.value >= 0.99 and test)) | group_by(.mixer) | map(map(.model.parameters) | min);
  smallest(relation_based) as $relation | smallest(relation_based | not) as $inventory
  | if ($relation | length) < 3 or $inventory == [] then {error: "too few models reach 99%", verdict: "not run"}
    else {value: (($relation | max) / ($inventory | min))} end
  | exactly_at_most(1) | named("parameters, relation-based / inventory") | as_trained($phase_rows) | part_note
  | if is_whole_diagram then . else .scale = "reduced" end),

claim("constructions"; "hand-set weights count exactly: at d = T, with low coherence, and with a sharp softmax down to d = 4";
  "In float32, each is right at every position of all 9,920 sequences a^k b^(10-k)."; null;
  "gen-model counting --mixing bos --softmax --width 4 | bound-check counting"; constructed("WORKING")),

claim("constructions-at-their-limits"; "the least width that the Welch bound allows is enough";
  "At that width, with the best vectors that we have, the weights are right on all 9,920 worst-case sequences. A search that fails does "
  + "not show that no vectors exist."; null;
  "gen-model counting --width 8 --mlp-width 32 --force | bound-check counting";
  constructed("FAILING"), (constructed("WORKING") | select(.quantity | test("^(lin, d = 29|dot, d = 30), .*simplices")))),

claim("binary-codes-without-bos"; "dot+sftm with p = T counts at a logarithmic d";
  "Binary codes in the inventory construction. No weights were released, so this tests only the natural reading."; null;
  "gen-model counting --softmax --width 8 --vectors binary --kappa 10 --force | bound-check counting"; constructed("BINARY")),

claim("attention-maps"; "lin+sftm attends flatly, dot+sftm to equal tokens, and the BOS column of bos+sftm encodes the count";
  "On the sequence 1 1 2 1 1 1 3 4 4 4, lin+sftm's weights are within 0.03 of even, dot+sftm gives equal tokens 1.5 times the weight of "
  + "others, and the weight of BOS is monotone in the count in every run."; "maps.svg"; "attn-dump MODEL example.ndjson";
  (map_of("lin+sftm") | by_seed(map(.value - 0.1 | fabs) | max) | at_most(0.03) | named("lin+sftm: largest distance from 0.1")),
  (map_of("dot+sftm")
   | by_seed(ratio(mean_value((.query | token_at) == (.key | token_at)); mean_value((.query | token_at) != (.key | token_at))))
   | at_least(1.5) | named("dot+sftm: weight of an equal token / another")),
  (map_of("bos+sftm") | by_seed(if (bos_weight(2) - bos_weight(7)) * (bos_weight(7) - bos_weight(0)) > 0 then 1 else 0 end)
   | matches(1; 0) | named("bos+sftm: share of runs whose BOS weight is monotone over the counts 1, 3, 5"))),

claim("mixture-probes"; "the feed-forward part reads the count from the weight of BOS, or from the share of the position's own token";
  "The predicted class climbs or falls steadily with the weight of BOS; in inventory models the own token's share "
  + "explains 80% of its variance.";
  "staircase.svg,simplex.svg"; "probe MODEL --mixture 0,1,2 | plot-results";
  ($mixtures_rows | map(select(has("a2") | not)) | by_model(steadiness) | at_least(0.9) | .quantity += ": share of steps in one direction"),
  ($mixtures_rows | map(select(has("a2"))) | by_model(unexplained_by(own_share)) | at_most(0.2) | .quantity += ": variance not explained")),

claim("singular-values"; "the singular values of W1 drop after index T in inventory models, and not in the others";
  "At d = p = 64, sigma_33 / sigma_32 is at most 0.6 for lin+sftm and dot+sftm, and at least 0.8 for the "
  + "relation-based mixers. For lin it is only reported.";
  "spectra.svg"; "attn-dump MODEL --singular-values blocks.0.mlp.up.weight";
  $spectra_rows | by_model(ratio(the(.index == 32); the(.index == 31)))
  | if .quantity == "lin" then . elif {mixer: .quantity} | relation_based then at_least(0.8) else at_most(0.6) end),

claim("overlaps"; "for dot+sftm, the overlaps of equal and of different tokens mingle at d = 4 and part by d = 32";
  "The least <e_t, e_t> less the largest <e_t, e_s> is negative at d = 4, and positive at d = 32."; "overlaps.svg";
  "attn-dump MODEL --overlaps embed.weight";
  $overlaps_rows | by_width((map(select(.row == .column).value) | min) - (map(select(.row != .column).value) | max))
  | if .quantity == "d = 4" then at_most(0) else at_least(0) end),

claim("errors-are-neighbours"; "its errors fall mostly on neighbouring counts";
  "At least half of the wrong predictions are off by one."; "confusion.svg"; "eval-risk MODEL --held-out --confusion";
  def errors(test): map(select(.y - .prediction | fabs | test).count) | add;
  $confusion_rows | by_width(ratio(errors(. == 1); errors(. > 0)) // 1) | at_least(0.5)),

claim("frozen-embeddings"; "frozen random embeddings cost accuracy at small d; dot+sftm at d = 8, p = 32 has 61.5%";
  "That cell after full training, within 4 points; and learned less frozen at d = 8 after short training."; "variants.svg";
  "gen-task histogram | train --arch counting --softmax --width 8 --embeddings frozen | eval-risk --held-out";
  ($frozen_rows | accuracy | mean_of(true) | matches(0.615; 0.04) | as_trained($frozen_rows)
   | named("dot+sftm, d = 8, p = 32")),
  (gain("plain"; "frozen"; .cell == "8x32") | at_least(0) | named("learned - frozen") | steps_note($variants_rows))),

claim("depth-changes-little"; "with two layers, accuracy is a little higher on average (shown on frozen embeddings)";
  "The mean gain in accuracy over one layer, across mixers and cells, is clearly above 0 and clearly below 10 points."; null;
  "gen-task histogram | train --arch counting --layers 2 --embeddings frozen | eval-risk --held-out";
  (["frozen-2-layers", "frozen"], ["frozen-3-layers", "frozen"], ["2-layers", "plain"], ["3-layers", "plain"]) as [$deep, $flat]
  | gain($deep; $flat; true) | between(0; 0.1) | named($deep) | steps_note($variants_rows)),

claim("two-layer-diagram"; "with two layers, the region of success barely changes (shown on frozen embeddings)";
  "A cell succeeds at 90%. Over our mixers and cells, a second layer changes that for at most a tenth."; "two-layers.svg";
  "gen-task histogram | train --arch counting --layers 2 --embeddings frozen | eval-risk --held-out";
  def succeeds($variant): the(.variant == $variant) >= 0.9;
  $variants_rows | accuracy
  | by_seed(group_by(.mixer, .cell) | map(if succeeds("frozen") == succeeds("frozen-2-layers") then 0 else 1 end) | mean)
  | at_most(0.1) | .ceiling = true | named("share of the cells that change") | steps_note($variants_rows)),

claim("other-settings"; "nothing is published for a causal model; T = 64 and L = 15 have side diagrams";
  "The mean change in accuracy from the plain setting, across mixers and cells."; null;
  "gen-task histogram --causal | train --arch counting --mask causal | eval-risk --held-out";
  ("causal", "alphabet-64", "length-15") as $variant | gain($variant; "plain"; true) | named($variant)),

claim("lookup"; "one layer of dot-product attention solves look-up, and linear mixing learns nothing";
  "On our definition, at d = 32 and p = 64, dot reaches 95%, and the linear mixers stay within twice the chance of 1/32."; "tasks.svg";
  "gen-task lookup | train --arch counting --mlp-width 64 --steps 5000 | eval-risk --held-out";
  (task_accuracy("lookup"; .mixer == "dot") | at_least(0.95)), (task_accuracy("lookup"; has_attention | not) | at_most(2 / 32))),

claim("sorting"; "linear mixing with enough hidden units can sort if T is not too large";
  "At d = 32 and p = 128, lin reaches 90% at T = 4; T = 32 is only reported. Guessing from the position alone scores 66% and 13%."; null;
  "gen-task sorting --alphabet 4 | train --arch counting --mixing lin --mlp-width 128 --steps 3000 | eval-risk --held-out";
  (task_accuracy("sorting-4"; .mixer == "lin") | at_least(0.9) | .quantity = "T = 4"),
  (task_accuracy("sorting-32"; .mixer == "lin") | .quantity = "T = 32"))
