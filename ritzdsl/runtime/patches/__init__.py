"""The default solver up to three axes: a parallel network whose sub-networks each live on one patch."""
