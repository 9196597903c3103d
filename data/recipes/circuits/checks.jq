# One or more `check` rows for each claim. Where a claim is in words, its `statement` says which
# number stands for it here.
include "verdicts";
include "measures";

def curve($name): [curves | select(.curve == $name)] | sort_by(.step);
def half_way($name): curve($name) | .[-1].value as $final | first(.[] | select(.value >= $final / 2).step) // .[-1].step;
def final_share($input): map(select(.sender == "0.0" and .receiver == "1.0.\($input)")) | max_by(.step)
  | {value: -(.share // 0), se: (.share_se // 0)};

# The rows of each pretrained model, whose name starts their quantities.
def each_model($part; rows):
  if $pretrained_rows == [] then {quantity: "no MODELS were given", error: "not run", verdict: "not run"}
  else $pretrained_rows | part($part) | group_by(.name)[] | .[0].name as $name | rows | .quantity = "\($name): \(.quantity)" end;
def pretrained($name; $published; $statement; $figure; $command; rows):
  claim($name; $published; $statement; if $pretrained_rows == [] then null else $figure end; $command; rows);

def best($count): sort_by(-.value)[:$count];
def with_heads($rows): .heads = ($rows | map(head_name) | join(", "));
def masking($heads): role($heads) | first(.[] | select(.metric == "cross_entropy" and .delta)) | {value: .delta, se: .delta_se};
def by_heads($method): role("heads") | map(select(.method == $method and .head));
def logit_diff: role("score") | the_score(.metric == "logit_diff");
# A model that does not do the task has no circuit for it.
def if_done($score; $least): given($score | at_least($least); {verdict: "not tested", reason: "the model does not do the task"});
def correlation($a; $b): def centred: map(.value) | mean as $mean | map(. - $mean);
  def dot($x; $y): [$x, $y] | transpose | map(.[0] * .[1]) | add;
  [$a, $b | centred] as [$x, $y] | dot($x; $y) / (dot($x; $x) * dot($y; $y) | sqrt);

def vector_rows($vector; $least): ("capitals", "antonyms") as $task | each_model($task;
  chosen_layer($vector) as $layer | few_shot as $shown
  | (with_vector($vector; "test") | first(.[] | select(.layer == $layer))) as $steered
  | ({value: $steered.value, se: $steered.se, layer: $layer} | named("\($task), accuracy with the vector and no example")),
    ($shown | scored | named("\($task), accuracy with examples")),
    ({value: ($steered.value - $steered.clean), se: $steered.se} | at_least(0) | named("\($task), gain from the vector")
     | if_done($shown | scored; 0.2)),
    (select($least) | score_ratio($steered | scored; $shown | scored) | .value //= 0 | at_least($least)
     | named("\($task), with the vector / with examples") | if_done($shown | scored; 0.2)));

claim("through-the-keys"; "an induction head finds its place through its keys, which a previous-token head writes";
  "The corrupt prompt lacks the earlier copy of the last token. At the end of training, corrupting only the edge from the first layer's "
  + "head to the second's keys costs over half of what that prompt costs, and the edge to its queries under a tenth.";
  "formation.svg,circuit.svg"; "attribute MODEL clean --corrupt corrupt --method path --by edge --metric probability";
  $formation_rows
  | (by_run(final_share("k")) | at_least(0.5) | named("share through the keys")),
    (by_run(final_share("q") | .value |= fabs) | at_most(0.1) | named("share through the queries")),
    (by_run(curve("induction score of 1.0")[-1] | scored) | named("induction score")),
    (by_run(curve("previous-token score of 0.0")[-1] | scored) | named("previous-token score"))),

claim("forms-with-the-skill"; "that circuit forms when the model starts to learn in context";
  "The effect of that edge reaches half of its last value within a fifth of the step at which the answer's probability does.";
  "formation.svg"; "train --emit-every 10 | attribute clean - --corrupt corrupt --method path --by edge --metric probability";
  $formation_rows
  | (by_run(half_way("edge from 0.0 to 1.0.k") / half_way("probability of the answer") - 1 | fabs) | at_most(0.2)
     | named("relative gap between the two steps")),
    (by_run(half_way("probability of the answer")) | named("step at which the probability is half way"))),

pretrained("induction-heads"; "language models have induction heads, and copy from their context with them";
  "On repeated random tokens a head has an induction score above 0.5. Masking the five best raises the loss by more than masking as many "
  + "of the same layers with the least scores."; "induction.svg"; "attn-dump MODEL repeated --head-scores";
  each_model("induction"; (role("attention") | map(select(.quantity == "induction")) | best(5)) as $best
    | ($best[0] | scored | with_heads($best) | at_least(0.5) | named("best induction score")),
      (masking("induction-heads") | named("loss from masking the five, in nats")),
      (score_difference(masking("induction-heads"); masking("other-heads")) | at_least(0) | named("that, less the control's")))),

pretrained("name-movers"; "a few late heads copy the indirect object's name to the output";
  "The three heads with the largest direct effects together write more than half of the logit difference. Their errors are added.";
  "name-movers.svg,edges.svg"; "attribute MODEL clean --method direct";
  each_model("indirect-objects"; (by_heads("direct") | best(3)) as $best | logit_diff as $whole
    | ($whole | named("logit difference")),
      (score_ratio($best | {value: (map(.value) | add), se: (map(.se) | add)}; $whole) | with_heads($best) | at_least(0.5)
       | named("direct effect of three heads / that") | if_done($whole; 0)))),

pretrained("steered-queries"; "earlier heads steer the name movers away from the subject, through their queries";
  "Corrupting one head's edge to the queries of the strongest name mover lowers the logit difference. That head is the best of many, so "
  + "its effect must be over four standard errors."; "edges.svg"; "attribute MODEL clean --corrupt corrupt --method path --receiver 9.9.q";
  each_model("indirect-objects"; (role("queries") | map(.value |= -.) | best(3)) as $best | logit_diff as $whole
    | ($best[0] | scored | with_heads($best) | named("largest fall")),
      ({value: (ratio($best[0].value; $best[0].se) // 0)} | exactly_at_least(4) | named("that fall in standard errors")
       | if_done($whole; 0)))),

pretrained("estimates"; "one backward pass estimates what patching each head would show";
  "Over all heads, the estimates correlate above 0.9 with the exact effects."; "estimates.svg";
  "attribute MODEL clean --corrupt corrupt --method gradient --verify 10";
  each_model("indirect-objects"; ("gradient", "integrated") as $method
    | {value: correlation(by_heads($method); by_heads("patch"))} | exactly_at_least(0.9) | named("correlation, \($method)"))),

pretrained("task-vector"; "one activation at the last token carries the task, and gives 80 to 90% of the accuracy that the examples give";
  "The mean stream of prompts with examples replaces that of a query alone. The vector and its layer come from half of the pairs, and "
  + "the accuracy from the others. It rises, to at least 0.8 of that with examples."; "vectors.svg,shots.svg";
  "attn-dump MODEL shown --mean --hook '*.hook_resid_post:position=-1' -o task; attribute MODEL bare --vector task --by layer "
  + "--hook resid_post --position -1"; vector_rows("task-vector"; 0.8)),

pretrained("function-vector"; "the mean output of a few heads, added to the stream, makes the model do the task without examples";
  "The ten heads whose means best repair prompts with shuffled labels are summed. With the same halves, adding that raises the accuracy.";
  "vectors.svg"; "attribute MODEL bare --vector function --add --by layer --hook resid_post --position -1";
  vector_rows("function-vector"; null))
