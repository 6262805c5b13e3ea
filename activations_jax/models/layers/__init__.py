"""Convolution, pooling and normalisation, with fast forms for the CPU."""
