"""Recordings: episodes as Parquet or CSV, one row a step. docs/recordings.md gives the format."""

from aateam_core.recording.layout import Layout
from aateam_core.recording.reader import read_episodes, read_layout
from aateam_core.recording.writer import RecordingWriter

__all__ = ["Layout", "RecordingWriter", "read_episodes", "read_layout"]
