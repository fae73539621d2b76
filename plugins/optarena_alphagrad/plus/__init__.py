"""alphagrad-plus: planning over whole descents, in any dimension and at any scale."""
