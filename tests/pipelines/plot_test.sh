#!/usr/bin/env bash
# Figures of each kind of record, refusals, and the report.
source "$(dirname "$0")/common.sh"

# shows TEXT..: the figure on stdin is whole, has only finite coordinates, and has these labels.
shows() {
  cat >shown.svg
  [[ $(tail -n 1 shown.svg) == '</svg>' ]] || fail 'the figure is not whole'
  ! grep -qwE 'nan|inf' shown.svg || fail 'the figure holds a number that is not finite'
  for text; do grep -qF ">$text</text>" shown.svg || fail "no label '$text' in: $(grep -o '>[^<]*</text' shown.svg)"; done
}

gen-task linear-regression --dim 3 --examples 6 --noise 0.5 --count 128 -o prompts
train prompts --arch lsa --steps 20 --epochs 20 --emit-every 10 --log log -o models
eval-risk prompts --at all --baseline ridge --baseline ols >risks
plot-results risks | shows examples 'excess risk' ridge ols
grep -q '<polygon' shown.svg || fail 'no error band'
plot-results <risks -o again.svg && cmp shown.svg again.svg
plot-results risks --where metric=mse --where examples=6.0 | shows mse ridge ols
plot-results risks --x examples --y method --color value | shows examples method ridge 'excess risk'
plot-results log | shows step loss
plot-results log --y grad_norm --log-y --y-label gradient | shows gradient
eval-risk models --held-out --count 64 --baseline ridge | plot-results --x step | shows step model ridge
eval-risk prompts --baseline ridge --baseline zero --per-prompt | plot-results | shows y prediction ridge zero
gen-task markov-chains --count 20 | eval-risk --baseline bayes --per-prompt | plot-results | shows y prediction bayes
! grep -q 'mean = ' shown.svg || fail 'each predicted mean made a series'
plot-results models --tensor '*.P' | shows 'axis 1' 'axis 2'
gen-task linear-regression | plot-results --tensor x 2>warning | shows 'x [47]'
grep -q 'only 48 panels' warning

jq -nc 'range(2) as $layer | range(2) as $head | range(3) as $query | range($query + 1) as $key |
  {kind: "attention", quantity: "pattern", $layer, $head, $query, $key, value: (1 / ($query + 1))}' |
  plot-results | shows query key pattern 'layer = 1, head = 0' 0.33
jq -nc '("model", "untrained") as $method | range(3) as $layer |
  {kind: "probe", $method, target: "w", hook: "hook \($layer)", $layer, metric: "r2", value: ($layer / 4)}' |
  plot-results | shows layer r2 model untrained 'target = w'
jq -nc 'range(4) | {kind: "train", step: ., loss: pow(10; -3 * .)}' >falling
plot-results falling | shows 10⁻⁸
plot-results falling --log-y=false | shows 0.4
jq -nc '{kind: "tensors", big: [range(500) as $i | [range(500) | . * $i | sin]]}' | plot-results 2>warning | shows big
(($(wc -c <shown.svg) < 2000000)) || fail 'a large map made a large file'

# A map's cells have the same decimals, its bar two ticks or more, and its rows overlap.
jq -nc '[-0.06, -0.148, -0.11, -0.1] | to_entries[] | {kind: "risk", layer: (.key / 2 | floor), head: (.key % 2), delta: .value}' |
  plot-results | shows −0.10 −0.11 −0.1 −0.14
grep -q 'stroke-width="1.00[1-9]' shown.svg || fail 'the rows of a map only touch'
jq -nc '{kind: "risk", examples: (10, 2, 1), value: 1}' | refuses 2 'there are: 1, 2, 10' plot-results --where examples=3

echo '{"kind":"risk","method":"<b>&","value":1}
{"kind":"risk","method":"lost","error":"value is NaN"}' |
  plot-results --title $'"a"\x01\xff' 2>warning | shows '&lt;b&gt;&amp;' '&quot;a&quot; �'
grep -q '1 rows hold an error' warning

refuses 2 "unknown column for --x 'exampels'; valid: kind, method, metric, examples" plot-results risks --x exampels -o out
refuses 2 'unknown column for --series' plot-results risks --series method,nope -o out
refuses 2 'unknown column for --where' plot-results risks --where nope=1 -o out
refuses 2 "no row has method 'lasso'; there are: ols, ridge" plot-results risks --where method=lasso -o out
refuses 2 'not KEY=VALUE' plot-results risks --where method -o out
refuses 2 'holds more than numbers' plot-results risks --y method -o out
refuses 2 'needs --x and --y' plot-results risks --kind heat-map -o out
refuses 2 '--smooth applies only to curves' plot-results risks --where examples=6 --smooth 1 -o out
refuses 2 '--format does not apply' plot-results risks --format csv -o out
refuses 2 "unknown tensor 'z'; valid: w, x, y" plot-results prompts --tensor z -o out
refuses 2 '--x does not apply to tensors' plot-results prompts --x y -o out
refuses 2 'rows and tensors' plot-results risks prompts -o out
refuses 2 'empty' plot-results /dev/null -o out

mkdir study
plot-results risks -o study/risk.svg
jq -nc '{kind: "check", study: "<s>", published: "1 & 2", command: "a <b", figure: "risk.svg"} +
  ({claim: "a", statement: "First", quantity: "gap"} +
    ({dim: 2, value: 0.41234, se: 0.0131, bound: 1, verdict: "holds"}, {dim: 3, value: 2, bound: 1, verdict: "violated"}),
   {claim: "b", statement: "<script>", quantity: "q", value: 1, verdict: "inconclusive", figure: null})' >study/checks
plot-results --report study/checks >report.html
for text in '0 holds' '1 violated' '1 inconclusive' '0.412 ± 0.013' 'dim = 3' 'bound 1' '1 &amp; 2' 'a &lt;b' '&lt;script&gt;'; do
  grep -qF "$text" report.html || fail "the report lacks '$text'"
done
! grep -qE '<script|<s>|http' report.html || fail 'the report holds markup from a row, or a link'
grep -oP 'base64,\K[^"]*' report.html | base64 -d | cmp - study/risk.svg
rm study/risk.svg
refuses 2 'the figure study/risk.svg is missing' plot-results --report study/checks -o out
refuses 2 'only `check` rows' plot-results --report risks -o out
refuses 2 '--x does not apply to --report' plot-results --report study/checks --x dim -o out

# A narrow log axis labels only its powers of ten, where 2000 and 5000 would run into them.
jq -nc '{kind: "risk", panel: ("a", "b", "c", "d", "e"), size: (200, 16000), value: 1}' |
  plot-results --kind points --x size --panel panel --log-x | shows a 1000 10000
! grep -q '>5000<' shown.svg || fail 'the labels of a log axis overlap'
