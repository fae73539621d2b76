# Tables 2 to 9 of the AlphaGrad paper, under its own protocol. See docs/alphagrad.md.
# The protocol flatters: two optima lie at the origin, and passing by counts as success.
# alphagrad-controls.yaml takes both away.
name: alphagrad-paper
seed: 0
runs: 1000
budget: 10000                             # a value with its gradient counts as one
success: {distance: 0.2, judge: iterate}
stop_at_success: true

optimizers:
  - {name: alphagrad, only: [ackley, beale, three-hump-camel, bukin6]}
  - {name: alphagrad, options: {model: noisy, position_noise: 0.01}, only: ["noisy-*"]}
  - alphagrad-plus
  # The paper gives no settings. These unguarded ones come closest to its figures.
  - {name: bb1, options: {first_step: 0.1, safeguard: false}}
  - {name: bb2, options: {first_step: 0.01, safeguard: false}}
  - {name: armijo, options: {first_step: 1, shrink: 0.5, c: 0.1, adaptive: false}}
  - {name: bfgs, options: {line_search: false}}
  - {name: adam, options: {lr: 0.01, eps: 1e-8}}

problems:
  - &ackley {name: ackley, start: [-32.768, 32.768], bounds: [-35, 35], outside: fail, shift: false}
  - &beale {name: beale, start: [-4.5, 4.5], bounds: [-20, 20], outside: fail, shift: false}
  - &camel {name: three-hump-camel, start: [-5, 5], bounds: [-20, 20], outside: fail, shift: false}
  - &bukin {name: bukin6, start: [[-15, -5], [-3, 3]], bounds: [-20, 20], outside: fail, shift: false}
  - {<<: *ackley, label: noisy-ackley, noise: 0.01}
  - {<<: *beale, label: noisy-beale, noise: 0.01}
  - {<<: *camel, label: noisy-three-hump-camel, noise: 0.01}
  - {<<: *bukin, label: noisy-bukin6, noise: 0.01}
