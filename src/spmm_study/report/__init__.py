"""Tables, claims, figures and the HTML report. Reads result files and nothing else."""
