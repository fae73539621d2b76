"""All use of the internals of numba and LLVM. Check this package before allowing a newer numba."""
