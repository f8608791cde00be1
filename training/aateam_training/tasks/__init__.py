"""Inferring the task from the teammates' actions (Melo and Sardinha, 2016). Needs no torch."""
