"""`lstm-l2o-plus`: a search on two quadratic models, whose hyperparameters an LSTM sets."""
