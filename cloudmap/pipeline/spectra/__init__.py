"""Fill in lab values from spectra."""
