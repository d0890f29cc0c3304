"""Mathematics on image time series: indices, quality masks, dates, harmonics and components."""
