"""The policies that reinforcement learning finds for past teammates, and that the networks imitate."""

from aateam_training.teachers.teacher import Teacher

__all__ = ["Teacher"]
