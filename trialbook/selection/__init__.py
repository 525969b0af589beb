"""From a study's trials to one chosen model: the winners, their blend and the leaderboard."""
