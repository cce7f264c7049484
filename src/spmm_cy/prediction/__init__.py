"""What the time model tells users: `predict`, collapse risk, and advice."""
