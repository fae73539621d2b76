# What is left of AlphaGrad's results when the optima are shifted and a run is judged on its
# answer, beside controls that each lack one of its parts. See docs/alphagrad.md.
name: alphagrad-controls
seed: 0
runs: 1000
budget: 10000
success: {distance: 0.2}

optimizers:
  - {name: alphagrad, only: &paper [ackley, beale, three-hump-camel, bukin6]}
  - {name: alphagrad, label: alphagrad-untrained, options: {model: untrained}, only: *paper}
  - {name: alphagrad, label: alphagrad-no-search, options: {simulations: 0}, only: *paper}
  - alphagrad-plus
  - {name: alphagrad-plus, label: plus-untrained, options: {model: untrained}}
  - {name: alphagrad-plus, label: plus-untrained-hopping, options: {model: untrained, commitment: 1}}
  - {name: alphagrad-plus, label: plus-no-search, options: {search: false}}
  - {name: bfgs, label: bfgs-restarts, restart: true}
  - random-search

problems:
  - ackley
  - beale
  - three-hump-camel
  - bukin6
  # Scalable functions, to compare by AOCC. alphagrad-unseen.yaml has ones that are held out.
  - &scalable
    name: rastrigin
    dimension: [2, 5, 10]
    rotate: true
    runs: 100
    budget: 1000*D
    success: {regret: 1e-8}
    stop_at_success: true     # AOCC counts nothing below this regret
  - {<<: *scalable, name: ackley, label: rotated-ackley}
  - {<<: *scalable, name: griewank}
  - {<<: *scalable, name: levy}
  - {<<: *scalable, name: styblinski-tang}
  - {<<: *scalable, name: rosenbrock}
  - {<<: *scalable, name: zakharov}
  - {<<: *scalable, name: l2o.ellipsoidal}
  - {<<: *scalable, name: l2o.sharp-ridge}
