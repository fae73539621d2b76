# The experiment of "Learning to [locally] optimize a black box". See docs/lstm.md.
# The two Bayesian optimizers need the extra `bayes`, and are nearly all of the cost: many hours.
# lstm-l2o-quick.yaml leaves them out.
name: lstm-l2o-paper
seed: 0
runs: 200
budget: 15*D              # the models are trained on the first 10*D

optimizers:
  - {name: lstm-l2o, options: {model: ellipsoidal}, only: [l2o.ellipsoidal]}
  - {name: lstm-l2o, options: {model: discus}, only: [l2o.discus]}
  - {name: lstm-l2o, options: {model: bent-cigar}, only: [l2o.bent-cigar]}
  - {name: lstm-l2o, options: {model: attractive-sector}, only: [l2o.attractive-sector]}
  - {name: lstm-l2o, options: {model: rosenbrock}, only: [l2o.rosenbrock]}
  - {name: lstm-l2o, options: {model: different-powers}, only: [l2o.different-powers]}
  - {name: lstm-l2o, options: {model: sharp-ridge}, only: [l2o.sharp-ridge]}
  - {name: lstm-l2o, label: lstm-l2o-all}
  - lstm-l2o-plus
  - nevergrad.RandomSearch
  - nevergrad.DE
  - nevergrad.PSO
  - nevergrad.CMAbounded
  - nevergrad.BOBYQA
  - nevergrad.BayesOptimBO
  - nevergrad.BO

problems:
  - {name: "l2o.*", dimension: [2, 5]}
