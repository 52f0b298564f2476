from probe_assets.evaluation.intervals import mean_interval, resampled_means

__all__ = ["mean_interval", "resampled_means"]
