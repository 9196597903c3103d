# The rows of each figure. Those that differ only in `seed` are averaged.
include "measures";

def point($method; fields): {kind: "risk", method: $method, value} + fields;
def head_map($quantity): {kind: "attention", $quantity, layer, head, value, panel: .name};
def edge($metric): {kind: "effect", $metric, sender, receiver, value};

def formation: $formation_rows | curves | point(.curve; {step, seed});
def circuit: $formation_rows | role("path") | map(select(.seed == 1)) | (map(.step) | max) as $last
  | map(select(.step == $last)) | sort_by(.value | fabs)[-6:][] | .value |= -. | edge("the answer's probability");
def induction: $pretrained_rows | role("attention")[] | select(.quantity == "induction") | head_map("induction score");
def name_movers: $pretrained_rows | part("indirect-objects") | role("heads")[] | select(.method == "direct" and .head)
  | head_map("direct effect");
def edges: $pretrained_rows | role("edges")[] | select(.name == $first_model) | edge("the logit difference");
def estimates: $pretrained_rows | part("indirect-objects") | role("heads") | map(select(.head and .method != "direct"))
  | group_by([.name, .layer, .head])[] | (.[] | select(.method == "patch").value) as $exact
  | .[] | select(.method != "patch") | point(.method; {$exact, panel: .name});
def shots: $pretrained_rows | role("shots")[] | select(.metric == "accuracy") | point(.name; {se, shots: .examples, panel: .part});
def vectors: $pretrained_rows | map(select(.part | IN("capitals", "antonyms"))) | group_by([.part, .name])[]
  | "\(.[0].name), \(.[0].part)" as $panel
  | (with_vector("task-vector", "function-vector"; "test")[] | point(.role | sub("-"; " "); {se, layer, $panel})),
    (few_shot | point("with examples"; {se, $panel}));
