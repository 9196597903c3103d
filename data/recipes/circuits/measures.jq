# What the verdicts and the figures share.
def role($role): map(select(.role == $role));
def part($part): map(select(.part == $part));
def head_name: "\(.layer).\(.head)";

# Of one run of ours, a row for each step and curve. Effects are the probability that is lost when the edge is corrupted.
def curves: .[]
  | if .role == "score" and .metric == "probability" then .curve = "probability of the answer"
    elif .quantity == "induction" and .layer == 1 then .curve = "induction score of 1.0"
    elif .quantity == "previous_token" and .layer == 0 then .curve = "previous-token score of 0.0"
    elif .sender == "0.0" and (.receiver | IN("1.0.q", "1.0.k")) then .curve = "edge from 0.0 to \(.receiver)" | .value |= -.
    else empty end;

# Of one model and task: the accuracy on the test side with the vector at each layer, and the layer that the training side chooses.
# As in eval-risk, no error in n prompts is no certainty.
def with_vector($vector; $split): role($vector)
  | map(select(.split == $split) | .value += .clean | if .se == 0 then .se = (1 - pow(0.05; 1 / .prompts)) / 2 else . end);
def chosen_layer($vector): with_vector($vector; "train") | min_by([-.value, .layer]).layer;
def few_shot: role("shots") | map(select(.metric == "accuracy")) | max_by(.examples);
