"""The source of the Grafana dashboard. `python -m deploy.dashboard` writes it into the chart."""

import warnings

# Only the newest Grafanas read the format that the SDK would rather write.
warnings.filterwarnings("ignore", "Prefer using dashboardv2")
