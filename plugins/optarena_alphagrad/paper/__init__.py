"""The agent of the AlphaGrad paper."""
