"""A log of events: what will each entity do in the time after a cut-off?"""
