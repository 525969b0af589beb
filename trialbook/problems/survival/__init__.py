"""The time to an event, which for some rows has not come yet."""
