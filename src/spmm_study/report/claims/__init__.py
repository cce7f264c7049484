"""The papers' claims: read from config, tested on each platform, judged."""
