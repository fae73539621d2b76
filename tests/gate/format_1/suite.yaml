# Release 0.1.0 wrote base.json from this suite.
runs: 12
budget: 20
optimizers: [{name: "mine.py:shrink", label: mine, options: {stall: 0.1}}]
problems:
  - {name: "mine.py:bowl", label: bowl, dimension: 2, bounds: [-5, 5]}
  - {name: "mine.py:bowl", label: fixed, x0: [3, 3]}
  - {name: "mine.py:shaky", label: shaky, dimension: 2, bounds: [-5, 5]}
