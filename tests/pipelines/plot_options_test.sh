#!/usr/bin/env bash
# Limits, size and legend of a figure, the default figure of a sweep, and CSV as input.
source "$(dirname "$0")/common.sh"

# These read the figure that `warns` or `is_quiet` left in stdout.txt.
has() { for text; do grep -qF ">$text</text>" stdout.txt || fail "no label '$text' in: $(grep -o '>[^<]*</text' stdout.txt)"; done; }
lacks() { ! grep -qE "$1" stdout.txt || fail "the figure has $1"; }
count() { [[ $(grep -c "$1" stdout.txt) == "$2" ]] || fail "$(grep -c "$1" stdout.txt) of $1, not $2"; }
# geometry FILTER holds of .page and .frames, which are boxes, and of .labels and .curves, which are places.
geometry() {
  jq -Rn '[inputs] | def numbers(re): map(capture(re) | with_entries(if .key == "text" then . else .value |= tonumber end));
    {page: numbers("viewBox=\"0 0 (?<w>[0-9.]+) (?<h>[0-9.]+)")[0],
     frames: numbers("rect x=\"(?<x>.*)\" y=\"(?<y>.*)\" width=\"(?<w>.*)\" height=\"(?<h>.*)\" fill=\"none"),
     labels: numbers("text x=\"(?<x>[^\"]*)\" y=\"(?<y>[^\"]*)\".*>(?<text>.*)</text"),
     curves: map(capture("polyline points=\"(?<p>[^\"]*) \"").p | split(" ") | map(split(",") | map(tonumber)))}' stdout.txt |
    holds ".[0] | .frames[0] as \$f | $1"
}

jq -nc 'range(11) | {kind: "risk", method: ("up", "down"), examples: .} | .value = if .method == "up" then .examples else 10 - .examples end' >lines
warns '8 points lie beyond' plot-results lines --y-min 2 --y-max 8
count 'class="beyond"' 8
# The points with y = 0, 2 and 8 are at -1/3, 0 and 1 of the axis, so the line keeps its slope.
geometry '.curves[0] | map(($f.y + $f.h - .[1]) / $f.h) | (.[0] | near(-1 / 3; 1e-3)) and (.[2] | near(0; 1e-3)) and (.[8] | near(1; 1e-3))'
warns '12 points lie beyond' plot-results lines --x-min 3 --x-max 7
geometry '.curves[0] | (.[3][0] | near($f.x; 0.1)) and (.[7][0] | near($f.x + $f.w; 0.1)) and .[7][1] - $f.y < 0.1 * $f.h'
is_quiet plot-results lines --y-min -5 --y-max 20
has −5 20
warns '1 points lie beyond' plot-results lines --where examples=1 --y-max 5
count 'class="beyond"' 1
refuses 2 '--y-min must be below --y-max' plot-results lines --y-min 3 --y-max 3 -o out
refuses 2 'must be above 0' plot-results lines --log-y --y-min 0 -o out
refuses 2 'do not apply to bars' plot-results lines --where examples=1 --x-max 5 -o out

# Viridis runs from #440154 through a green to #fde725.
map=(--x examples --y method --color value)
is_quiet plot-results lines "${map[@]}" --color-min -20 --color-max 40
has −20 40
lacks 'stroke="#(440154|fde725)"'
warns '8 cells lie beyond' plot-results lines "${map[@]}" --color-min 2 --color-max 8
count 'd="M0 0h3M8 1h3" stroke="#440154"\|d="M8 0h3M0 1h3" stroke="#fde725"' 2
jq -c '.value -= 3' lines >signed
warns '12 cells lie beyond' plot-results signed "${map[@]}" --color-max 2
has −2 2
lacks '#440154'
refuses 2 'give both' plot-results lines "${map[@]}" --color-min 11 -o out
refuses 2 '--color-min must be below --color-max' plot-results lines "${map[@]}" --color-min 1 --color-max 1 -o out
refuses 2 'only to heat maps' plot-results lines --color-max 1 -o out

# On an axis from -1 to 2, the band of an accuracy fills the middle third, and any other goes further.
band() {
  jq -nc --arg metric "$1" 'range(2) | {kind: "risk", $metric, examples: ., value: ., se: 0.3}' | is_quiet plot-results --y-min -1 --y-max 2
  sed -i '/polyline/d; s/polygon/polyline/' stdout.txt
  geometry ".curves[0] | map(2 - 3 * (.[1] - \$f.y) / \$f.h) | (min | near($2; 1e-2)) and (max | near($3; 1e-2))"
}
for share in accuracy exact_match probability f1; do band $share 0 1; done
band mse -0.3 1.3

is_quiet plot-results lines --width 300 --height 200 --font-size 6.5
grep -q '^<svg [^>]* width="300" height="200" viewBox="0 0 600 400"' stdout.txt
geometry '$f.w > 500 and $f.x + $f.w < 600 and (.labels | map(.y) | max | . > 375 and . < 400)'
is_quiet plot-results lines --width 1000
geometry '.page.w == 1000 and ($f.h / $f.w | near(290 / 440; 0.01))'
refuses 2 'give more room' plot-results lines --width 100 --height 60 -o out
legend='(.labels[] | select(.text == "down")) as $l |'
is_quiet plot-results lines --legend-at right
geometry "$legend"' $l.x > $f.x + $f.w and $l.x < .page.w - 30'
is_quiet plot-results lines --legend-at bottom-left
geometry "$legend"' $l.x < $f.x + $f.w / 2 and $l.y > $f.y + $f.h / 2 and $l.y < $f.y + $f.h'
is_quiet plot-results lines --legend-at none
lacks '>down<'

# 30 models, of which the last is far the best, beside a method that is exact and one that diverges.
jq -nc 'range(1; 11) as $n | {kind: "risk", examples: $n} + (
  (range(30) | {method: "model", model: {layers: (. / 10 | floor), lr: (. % 10)}, value: pow(if . == 29 then 0.4 else 0.9 - . / 200 end; $n)}),
  {method: "ols", value: pow(10; -1.4 * $n)}, {method: "gd", value: (if $n == 2 then 1e20 else 1 end)})' >sweep
warns 'points lie beyond' plot-results sweep
has 'layers = 2' 'model, lr = 9' ols 'A hollow triangle marks a point beyond the axis.'
lacks '>10⁻(¹.|[6-9])<|>10²⁰<'
geometry '(.frames | length) == 3 and (.curves | map(select(length == 10 and all(.[1] >= $f.y and .[1] <= $f.y + $f.h))) | length) == 30'
is_quiet plot-results sweep --log-y
has 10⁻¹⁰ 10²⁰
warns 'points lie beyond' plot-results sweep --series model.layers,model.lr
geometry '(.frames | length) == 1 and (.labels | map(select(.text | test("^model")).y) | length == 30 and max - min < 0.6 * $f.h)'
jq -c 'select(.model) | .model = {lr: (.model.layers * 10 + .model.lr)}' sweep | is_quiet plot-results
count 'polyline.*#440154' 2
[[ $(grep -oP 'polyline.*stroke="\K#\w+' stdout.txt | sort -u | wc -l) == 30 ]] || fail 'curves share a colour'

gen-task linear-regression --dim 3 --examples 6 --noise 0.5 --count 32 | eval-risk --at all --baseline ridge --baseline ols >risks
plot-results risks -o risks.svg
cat-records risks --format csv -o risks.csv
plot-results risks.csv | cmp - risks.svg
plot-results --from-csv <risks.csv | cmp - risks.svg
cp risks misnamed.csv && plot-results misnamed.csv | cmp - risks.svg
printf 'loss;step;run;seed;accuracy\n' >own.csv
jq -nr 'range(12) | "2,\(.)1;\(. % 3);\(if . < 6 then "a" else "b" end);\(. / 3 | floor % 2);0,\(.)7"' >>own.csv
is_quiet plot-results own.csv --x step --y accuracy
has 'run = a' 'run = b'
lacks 'loss ='
count '<polygon' 2
head -n 1 own.csv | refuses 2 'no rows' plot-results --from-csv -o out
