from pathlib import Path

from deploy.grafana.catalogue import files

for name, text in files().items():
    Path(__file__).with_name("dashboards").joinpath(name).write_text(text)
