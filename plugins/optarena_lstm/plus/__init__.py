"""`lstm-l2o-plus`: a search on two quadratic models, whose knobs an LSTM turns."""
