def fit(x):
    return (x[0] - 1) ** 2 + 10 * (x[1] + 0.5) ** 2 + 3
