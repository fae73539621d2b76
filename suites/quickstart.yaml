# A first comparison: classical, learned and library optimizers, all on the same budget.
name: quickstart
seed: 0
runs: 50                  # for each optimizer, problem and dimension
budget: 100*D             # evaluations for each run
gradient_cost: D          # a gradient costs what finite differences would; 0 makes it free
success: {regret: 1e-3}   # the run's answer is this close to the optimum's value

optimizers:               # see `optarena list-optimizers` and `optarena describe NAME`
  - random-search
  - {name: adam, options: {lr: 0.3}}
  - {name: bfgs, restart: true}
  - alphagrad
  - alphagrad-plus
  - lstm-l2o-plus
  - nevergrad.OnePlusOne

problems:                 # see `optarena list-problems`; each run's optimum is shifted at random
  - beale
  - ackley
  - {name: rosenbrock, dimension: 2, rotate: true}
