"""The quantile regression forest (Breiman 2001; Meinshausen 2006)."""
