"""What a person reads: the pages of a run, and summaries for the terminal and the notebook."""
