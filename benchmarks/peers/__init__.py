"""What a user of other tools would write for each stage. Nothing here imports cloudmap."""
