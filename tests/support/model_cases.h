#pragma once

#include <string>
#include <vector>

#include "nn/mixers/attention_spec.h"

namespace iclab::test {

struct Case {
  std::string task;
  std::string preset;
};

// Every preset, with each of its choices somewhere.
inline std::vector<Case> model_cases() {
  const std::string vectors = "linear-regression:dim=3,examples=4,queries=3,noise=0.1";
  const std::string tokens = "histogram:alphabet=6,length=5";
  std::vector<Case> cases{
      {vectors, "gpt2:layers=2,width=6"},
      {vectors, "gpt2:layers=2,width=6,attention=relu,norm=post,tie-layers=true"},
      {vectors, "gpt2:layers=1,width=6,mask=prefix"},
      {vectors, "gpt2:layers=1,width=6,mask=full,layout=stacked"},
      {vectors, "gpt2:layers=1,width=6,label-token=with-input"},
      {vectors, "linear:layers=2,width=6,heads=3"},
      {vectors, "linear:layers=2,width=6,heads=2,mlp-width=5,attention=softmax,norm=none"},
      {vectors, "linear:layers=1,width=4,heads=1,layout=interleaved,mask=causal"},
      {vectors, "lsa:layers=3,heads=2"},
      {vectors, "lsa:layers=2,params=last-row"},
      {vectors, "lsa:layers=2,attention=softmax,heads=2"},
      {vectors, "attention"},
      {vectors, "attention:layers=2,heads=2,skip=true,mlp-width=3,features=7"},
      {vectors,
       "attention:layers=2,alpha=0.3,alpha-form=dual,augment=both,negatives=0.5,negatives-form="
       "dual"},
      {vectors, "gpt2:layers=2,width=4,alpha=-0.2,augment=both,augment-form=serial,negatives=0.4"},
      {vectors,
       "lsa:layers=2,attention=softmax,heads=2,features=5,augment=both,alpha=0.1,negatives=0.5,"
       "negatives-form=dual"},
      {tokens, "gpt2:layers=1,width=6"},
      {tokens, "counting:width=3,mlp-width=4,mixing=lin,softmax=true"},
      {tokens, "counting:width=3,mlp-width=4,mixing=dot,layers=2"},
      {tokens, "counting:width=3,mlp-width=4,mixing=bos,softmax=true"}};
  // Every edit and every mixer of their tables, so that a new one is tested without a line here.
  for (AnyAttentionEdit& edit : attention_edit_table()) {
    const Options options = Options::of(*edit);
    const Option& first = options.list().front();
    const bool is_choice = first.placeholder.find('|') != std::string::npos;
    const std::string value = is_choice                  ? split(first.placeholder, '|')[0]
                              : first.placeholder == "N" ? "3"
                                                         : "0.3";
    cases.push_back({vectors, "gpt2:layers=2,width=4," + first.name + "=" + value});
  }
  for (const MixerEntry& mixer : mixer_table()) {
    for (const std::string& task : {vectors, tokens})
      cases.push_back({task, "gpt2:layers=2,width=4,mixer=" + std::string(mixer.name)});
  }
  return cases;
}

}  // namespace iclab::test
