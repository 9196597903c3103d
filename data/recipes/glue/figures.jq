include "scores";

def scores: $tuned_rows | runs[] | {kind: "risk", method: "model", metric: "score", set, variant, value};
