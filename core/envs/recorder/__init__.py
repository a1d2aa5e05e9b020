"""`EpisodeRecorder`. All of it needs only Gymnasium and numpy, so that it works on a cluster."""
