"""What a machine is: its topology, this process's quotas, and the machine file."""
