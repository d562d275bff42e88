"""Convergence studies: one setting varied over several seeds, with the fitted rate beside the theory's."""
