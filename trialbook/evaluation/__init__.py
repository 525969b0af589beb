"""Scores on the test rows, paired tests, the leaderboard and the blend."""
