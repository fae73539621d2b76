# alphagrad-plus on functions that it was neither trained nor tuned on. See docs/alphagrad.md.
# They have no gradients, so BFGS and alphagrad-plus pay for finite differences.
# modcma, a CMA-ES with restarts, is an extra: pip install ".[modcma]"
name: alphagrad-unseen
seed: 0
runs: 15
budget: 1000*D
success: {regret: 1e-8}
stop_at_success: true     # AOCC counts nothing below this regret

optimizers:
  - alphagrad-plus
  - {name: alphagrad-plus, label: plus-untrained, options: {model: untrained}}
  - {name: bfgs, label: bfgs-restarts, restart: true}
  - modcma

problems:
  - {name: "bbob.*", dimension: [2, 5, 10]}
  - {name: "cec2022.*", dimension: 10}
