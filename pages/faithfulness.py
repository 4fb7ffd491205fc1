from fairexplain.dashboard import faithfulness_panel, job_panels, selection, widgets

study = selection.study()
widgets.header("Faithfulness", study)
job_panels.stop_until_built(study)
selection.stop_without_helper("this search")
faithfulness_panel.show(study)
