"""What a run takes from its machine: memory, threads, compiled programs and files."""
