# The paper's functions beside their rotated and real BBOB forms, against the best local
# model-based solvers. NLopt needs the extra `nlopt`. See docs/lstm.md.
name: lstm-l2o-transfer
seed: 0
runs: 200
budget: 15*D

optimizers:
  - lstm-l2o
  - lstm-l2o-plus
  - {name: lstm-l2o-plus, label: lstm-l2o-plus-control, options: {network: false}}
  - nevergrad.BOBYQA
  - nlopt.LN_BOBYQA
  - scipy.COBYQA

problems:
  - {name: "l2o.*", dimension: [2, 5, 10]}
  - &rotated {name: l2o.ellipsoidal, label: rotated-ellipsoidal, dimension: [2, 5], rotate: true}
  - {<<: *rotated, name: l2o.discus, label: rotated-discus}
  - {<<: *rotated, name: l2o.bent-cigar, label: rotated-bent-cigar}
  - {<<: *rotated, name: l2o.attractive-sector, label: rotated-attractive-sector}
  - {<<: *rotated, name: l2o.rosenbrock, label: rotated-rosenbrock}
  - {<<: *rotated, name: l2o.different-powers, label: rotated-different-powers}
  - {<<: *rotated, name: l2o.sharp-ridge, label: rotated-sharp-ridge}
  - {name: bbob.f2, dimension: [2, 5]}
  - {name: bbob.f6, dimension: [2, 5]}
  - {name: bbob.f8, dimension: [2, 5]}
  - {name: bbob.f11, dimension: [2, 5]}
  - {name: bbob.f12, dimension: [2, 5]}
  - {name: bbob.f13, dimension: [2, 5]}
  - {name: bbob.f14, dimension: [2, 5]}
