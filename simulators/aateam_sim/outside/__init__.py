"""Plays a user's PettingZoo environment beside the user's teammates."""
