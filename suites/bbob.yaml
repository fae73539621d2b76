# The 24 noiseless BBOB functions, with the same instances and values as in COCO.
# They have no gradients, so gradient methods pay for finite differences. See docs/solvers.md.
name: bbob
seed: 0
runs: 15
budget: 100*D
success: {regret: 1e-8}   # COCO's final target; the report also shows the 50 easier ones
stop_at_success: true

optimizers:
  - random-search
  - {name: bfgs, restart: true}
  - {name: scipy.Nelder-Mead, restart: true}
  - {name: scipy.SLSQP, restart: true}
  - scipy.differential_evolution
  - scipy.dual_annealing
  - nevergrad.OnePlusOne
  - nevergrad.CMAbounded
  - alphagrad-plus
  - lstm-l2o-plus

problems:
  - {name: "bbob.*", dimension: [2, 5, 10], instances: 1-15}
