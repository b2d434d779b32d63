"""The process that records EEG and scores each stimulus as its epoch completes."""
