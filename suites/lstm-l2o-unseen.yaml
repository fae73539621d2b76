# The 17 BBOB functions that played no part in making lstm-l2o-plus, most of them multimodal,
# at the paper's budget and at ten times that. NLopt needs the extra `nlopt`. See docs/lstm.md.
name: lstm-l2o-unseen
seed: 0
runs: 15
budget: 150*D

optimizers:
  - lstm-l2o-plus
  - {name: lstm-l2o-plus, label: lstm-l2o-plus-control, options: {network: false}}
  - {name: nlopt.LN_BOBYQA, restart: true}
  - nevergrad.CMAbounded

problems:
  - {name: "bbob.f[134579]", dimension: [2, 5]}
  - {name: "bbob.f1[056789]", dimension: [2, 5]}
  - {name: "bbob.f2[0-4]", dimension: [2, 5]}
