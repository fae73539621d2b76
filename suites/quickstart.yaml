# A first comparison. Run it with: optarena run suite.yaml
name: quickstart
seed: 0
runs: 100                 # for each optimizer, problem and dimension
budget: 200*D             # evaluations for each run
success: {regret: 1e-4}   # the run's answer is this close to the optimum's value

optimizers:               # see `optarena list-optimizers`
  - random-search
  - {name: adam, options: {lr: 0.1}}

problems:                 # see `optarena list-problems`
  - beale
  - three-hump-camel
  - ackley
  - {name: rosenbrock, dimension: 5, rotate: true}
