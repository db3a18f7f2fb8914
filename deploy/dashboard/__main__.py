from deploy.dashboard.document import PATH, render

PATH.write_text(render())
