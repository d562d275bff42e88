"""A language and compiler for solving PDEs with neural networks."""
