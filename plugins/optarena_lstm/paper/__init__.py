"""`lstm-l2o`: the model of "Learning to [locally] optimize a black box"."""
