# Release 0.1.0 stored the files beside this one, and they are never made again:
#   optarena run suite.yaml --out results
#   optarena baseline results --out baseline.json
#   Results.summary(), less `seconds`, as summary.csv
#   optarena train lstm-l2o --dimension 2 --hidden 4 --steps 2 --epoch 2 --validation 2
name: stored
runs: 12
budget: 60
success: {regret: 1e-3}
optimizers: [bfgs, random-search]
problems:
  - beale
  - {name: sphere, dimension: 3, noise: 0.01}
  - {name: "objective.py:fit", dimension: 2, bounds: [-5, 5]}
