# The CUTEst problems with a known minimum and at most 10 variables, from their standard starts.
# It needs the cutest extra. For all of them, use `problems: ["cutest.*"]`; see docs/solvers.md.
name: cutest
seed: 0
runs: 1                   # each problem has one start point; raise this for a random optimizer
budget: 200*D
gradient_cost: D          # a gradient costs what finite differences would
success: {regret: 1e-6}
stop_at_success: true

optimizers:
  - bfgs
  - bb1
  - scipy.BFGS
  - scipy.L-BFGS-B
  - scipy.SLSQP
  - scipy.trust-ncg
  - scipy.Nelder-Mead
  - scipy.Powell
  - alphagrad-plus

problems: [
  cutest.AIRCRFTB, cutest.ARGTRIGLS, cutest.BEALE, cutest.BIGGS3, cutest.BOX2, cutest.BOX3,
  cutest.BROWNAL, cutest.BROWNBS, cutest.BROYDN3DLS, cutest.BROYDNBDLS, cutest.BRYBND,
  cutest.CHNROSNB, cutest.CHNRSNBM, cutest.CLUSTERLS, cutest.COOLHANSLS, cutest.CUBE,
  cutest.DENSCHNB, cutest.DENSCHNC, cutest.DENSCHND, cutest.DENSCHNE, cutest.DENSCHNF,
  cutest.DEVGLA1, cutest.DEVGLA2, cutest.DIXON3DQ, cutest.EIGENALS, cutest.EIGENBLS, cutest.ENGVAL2,
  cutest.EXP2B, cutest.FLETCHCR, cutest.GULF, cutest.HATFLDA, cutest.HATFLDFLS, cutest.HELIX,
  cutest.HIMMELBB, cutest.HIMMELBCLS, cutest.HS1, cutest.KSSLS, cutest.LEVYMONT5, cutest.LEVYMONT9,
  cutest.LIARWHD, cutest.MANCINO, cutest.MODBEALE, cutest.MOREBV, cutest.NONDIA, cutest.PFIT1LS,
  cutest.PFIT2LS, cutest.POWELLSQLS, cutest.POWER, cutest.PRICE3B, cutest.PRICE4B, cutest.QINGB,
  cutest.QING, cutest.RECIPELS, cutest.ROSENBR, cutest.SCOND1LS, cutest.SINEVAL, cutest.SSBRYBND,
  cutest.STRTCHDV, cutest.TQUARTIC, cutest.TRIDIA, cutest.TRIGON1B, cutest.TRIGON1, cutest.WAYSEA1B,
  cutest.WAYSEA1, cutest.WAYSEA2B, cutest.YFIT, cutest.YFITU,
]
