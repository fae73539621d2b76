# lstm-l2o-paper.yaml with a tenth of the runs, and no Bayesian optimizers.
name: lstm-l2o-quick
seed: 0
runs: 20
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

problems:
  - {name: "l2o.*", dimension: [2, 5]}
