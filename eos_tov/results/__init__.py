"""What a fit found: exact stars, checks, intervals and the result file."""
