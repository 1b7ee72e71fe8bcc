"""From options to the processes to start, for launch files and for `quad`."""
