#!/usr/bin/env bash
# Files that other programs wrote: gzip, other formats, metadata, and result CSVs.
source "$(dirname "$0")/common.sh"

# gzip, for every reader
gen-task linear-regression --dim 3 --examples 6 --count 3000 -o prompts
cat-records prompts --count 20 --format ndjson -o lines
eval-risk prompts --baseline ols >rows
printf 'a,y\n' >table.csv && seq 40 | awk '{ print $1 % 7 "," $1 }' >>table.csv
cat-records rows --format csv -o rows.csv
cat-records prompts --tensor x --format npy -o X.NPY
cat-records prompts --tensor y --format npy -o Y.npy
gzip -k prompts lines table.csv rows.csv Y.npy
eval-risk prompts.gz --baseline ols | cmp - rows
cat-records <prompts.gz | cmp - prompts
cat-records lines.gz --format ndjson | cmp - lines
{ cat lines.gz lines.gz && head -c 100 /dev/zero; } | cat-records --format ndjson | cmp - <(cat lines lines)
cat-records rows.csv.gz | cmp - <(cat-records rows.csv)
cat-records X.NPY Y.npy.gz --tensor x --format npy | cmp - X.NPY
inputs() { gen-task table "$1" --target y --examples 4 --count 5 --format ndjson | jq -c '[.x, .y]'; }
inputs table.csv.gz | cmp - <(inputs table.csv)
inputs - <table.csv.gz | cmp - <(inputs table.csv)

# A stream stays one: its first records arrive while the writer has not closed it.
mkfifo slow
exec 5<>slow
cat lines.gz >&5
timeout 20 cat-records slow --count 20 --format ndjson | cmp - lines
exec 5>&-

head -c -3 lines.gz >cut.gz
refuses 2 'gzip data are cut' cat-records cut.gz -o out
refuses 2 'cut.gz: the gzip data are cut' cat-records --from-csv cut.gz -o out
{ head -c -8 lines.gz && printf '\0\0\0\0' && tail -c 4 lines.gz; } >wrong-sum.gz
refuses 2 'gzip data are damaged' cat-records wrong-sum.gz -o out
refuses 2 'zcat -f' cat-records <(cat lines.gz lines) -o out
refuses 2 'zcat -f' cat-records <(cat lines lines.gz) -o out
head -c 17000000 /dev/zero | tr '\0' ' ' | gzip -1 >long.gz
refuses 2 'longer than the limit' cat-records long.gz

# safetensors HEADER DATA_BYTES, with zeros for data
safetensors() {
  printf '\0\2\0\0\0\0\0\0%-512s' "$1"
  head -c "$2" /dev/zero
}
safetensors '{"x":{"dtype":"U8","shape":[3,4000000000],"data_offsets":[0,12000000000]}}' 9 | gzip >huge.gz
refuses 2 'over the limit' cat-records huge.gz

# Formats and types that are not read are named.
tar czf table.tgz table.csv
refuses 2 'is a tar archive' gen-task table table.tgz --target y --count 1
refuses 2 'is a tar archive' eval-risk table.tgz --baseline ols
refuses 2 'is a safetensors file' gen-task table prompts --target y --count 1
while IFS='|' read -r start name; do
  printf '%b' "$start" '\0\1\2\3\4\5' >other
  refuses 2 "$name" cat-records other
  refuses 2 "$name" cat-records --from-csv other
done <<'END'
\xfd7zXZ|xz
\x28\xb5\x2f\xfd|zstd
BZh91AY&SY|bzip2
PK\x03\x04|zip
\x89HDF\r\n\x1a\n|HDF5
\x80\x04\x95|pickle
PAR1\x15|Parquet
ARROW1|Arrow
MATLAB 5.0 MAT-file|.mat
END
refuses 2 'record 1: the tensor '"'w'"' holds 8-bit floats' cat-records <(safetensors '{"w":{"dtype":"F8_E4M3","shape":[2],"data_offsets":[0,2]}}' 2)

# with_metadata MEMBERS: one prompt of six points
with_metadata() {
  safetensors '{"__metadata__":{'"$1"'},"X":{"dtype":"U8","shape":[1,6,1],"data_offsets":[0,6]},
    "Y":{"dtype":"BOOL","shape":[1,6],"data_offsets":[6,12]}}' 12 >foreign
}
with_metadata '"format":"pt","queries":"4"'
is_quiet eval-risk foreign --baseline zero
holds 'all(.examples == 2)' <stdout.txt
with_metadata '"Classes":"2","labels_follow":"True","task":"mine"'
cat-records foreign --format ndjson | holds 'all(.classes == 2 and .labels_follow == true and .task.name == "mine")'
with_metadata '"n_queries":"4"'
warns "metadata 'n_queries'" eval-risk foreign --baseline zero
with_metadata '"queries":"4","record":"{\"queries\":2}"'
refuses 2 'given twice' cat-records foreign
with_metadata '"queries":"many"'
refuses 2 'queries' cat-records foreign
safetensors '{"__metadata__":{"by":"me"},"w":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}}' 2 |
  cat-records --format ndjson | holds 'all(.metadata.by == "me")'
warns "was the field 'queries' meant" eval-risk --baseline zero <<<'{"x":[[1],[2],[3]],"Y":[1,2,3],"num_queries":2}'
refuses 2 'labels_follow' eval-risk --baseline zero <<<'{"x":[[1],[2]],"y":[1,2],"labels_follow":"true"}'

# reads CSV FILTER: quietly
reads() {
  printf '%b' "$1" >results.csv
  is_quiet cat-records results.csv
  holds "$2" <stdout.txt
}
reads 'examples;value\n1.500;0,5\n20;1,250\n' '. == [{examples: 1500, value: 0.5}, {examples: 20, value: 1.25}]'
reads 'examples;value\n1,500;0.5\n20;1.250\n' '. == [{examples: 1500, value: 0.5}, {examples: 20, value: 1.25}]'
reads 'rate\tvalue\n0,1\t1.234,5\n' '. == [{rate: 0.1, value: 1234.5}]'
reads 'step,widths,value\n"1,500","64,128",0.5\n' '. == [{step: 1500, widths: "64,128", value: 0.5}]'
reads 'heads,value\n"1,2",3\n' '. == [{heads: "1,2", value: 3}]'
reads 'share,value\n10%,87.5%\n20%,\xe2\x88\x922\n' '. == [{share: "10%", value: 0.875}, {share: "20%", value: -2}]'
reads 'region,rate,se\nNA,NA,NA\nEU,0.5,NA\n' '. == [{region: "NA"}, {region: "EU", rate: 0.5}]'
reads 'method,value\na,1\nmethod,value\nb,2\n' 'map(.value) == [1, 2]'
printf 'examples;value\n1.500;2\n' >results.csv
warns 'may mean 1500' cat-records results.csv
printf 'method,value\na,1\nb,2\nTotal,3\n' >results.csv
warns 'line 4: looks like a row of totals' cat-records results.csv
printf 'method,seed,value\nm,1,\nm,2,0.5\nm,3,NA\nm,4,1.5\n' >results.csv
cat-records results.csv --group-by method 2>stderr.txt | holds 'all(.value == 1 and .count == 2 and .failed == 2)'
grep -q "line 2: has no 'value'" stderr.txt
refuses 2 'unknown column' cat-records results.csv --group-by method --value valeu
printf 'Method,seed,value\na,1,1\nb,1,2\n' >results.csv
warns "differ in 'Method'" cat-records results.csv --group-by seed
is_quiet cat-records results.csv --group-by seed,Method
