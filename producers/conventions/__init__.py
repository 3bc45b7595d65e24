"""What plants mean by their names, numbers, times and qualities, in files and in messages alike."""
