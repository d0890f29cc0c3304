"""The scale analysis of Rentschler et al. (2022), run on a job."""
