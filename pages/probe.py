from fairexplain.dashboard import probe_panel, widgets

widgets.header("Probe")
probe_panel.show()
