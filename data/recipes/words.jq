# The words that the studies' figures use for the tools' names. Each figure's rows pass through `in_words`.

def method_words: {
  model: "trained model", bayes: "Bayes rule", ols: "least squares", gd: "GD", "pre-gd": "pre-GD",
  soft: "soft threshold", knn: "3 nearest neighbours", "relu-net": "ReLU network", "boosted-trees": "boosted trees",
  "raw-ridge": "ridge on the inputs", "feature-ols": "least squares on the features", "no-attention": "before attention",
  logistic: "logistic regression", svm: "SVM"
}[.] // .;

def in_words: if .method then .method |= method_words else . end;
