# Guards every bundled family of optimizers. It needs the extras: pip install ".[all]"
#   optarena run suites/regression.yaml --baseline tests/regression-baseline.json
# A label fixes the number of runs: the slower an optimizer is, the fewer it gets.
name: regression
seed: 0
runs: 400
budget: 200*D
success: {regret: 1e-4}
stop_at_success: true

optimizers:
  - {name: random-search, only: [many-*]}
  - {name: bb1, only: [many-*]}
  - {name: bb2, only: [many-*]}
  - {name: armijo, only: [many-*]}
  - {name: bfgs, only: [many-*]}
  - {name: adam, options: {lr: 0.1}, only: [many-*]}
  - {name: torch.Adam, options: {lr: 0.1}, only: [many-*]}
  - {name: alphagrad, only: [near-*]}
  - {name: alphagrad-plus, only: [many-*]}
  - {name: lstm-l2o, only: [short-*]}
  - {name: lstm-l2o-plus, only: [short-*]}
  - {name: scipy.Nelder-Mead, only: [some-*]}
  - {name: scipy.L-BFGS-B, only: [some-*]}
  - {name: nlopt.LN_BOBYQA, only: [some-*]}
  - {name: modcma, only: [some-*]}
  - {name: nevergrad.OnePlusOne, only: [few-*]}
  - {name: nevergrad.CMAbounded, only: [few-*]}
  - {name: optuna.TPESampler, only: [few-*]}

problems:
  - {name: beale, label: many-beale}
  - {name: ackley, label: many-ackley}
  - {name: rosenbrock, label: many-rosenbrock, dimension: 5, rotate: true}
  - {name: beale, label: some-beale, runs: 100}
  - {name: bbob.f8, label: some-bbob.f8, dimension: 3, runs: 100}
  - {name: sphere, label: few-sphere, runs: 40, budget: 50, success: {regret: 1e-2}}
  - {name: l2o.different-powers, label: short-different-powers, budget: 30, runs: 200}
  - {name: l2o.rosenbrock, label: short-rosenbrock, dimension: 5, budget: 75, runs: 200}
  - &near
    name: ackley
    label: near-ackley
    runs: 200
    budget: 2000
    shift: false
    success: {distance: 0.2, judge: iterate}
  - {<<: *near, name: rosenbrock-family, label: near-rosenbrock-family}
