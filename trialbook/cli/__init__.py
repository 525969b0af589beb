"""Flags in, summaries out. `Script` is public, for programs like those in train/ and search/."""

from trialbook.cli.script import Script

__all__ = ["Script"]
