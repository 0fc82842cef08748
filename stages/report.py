"""Write the report: one page that opens offline."""

from memefuse.pipeline.files import REPORTS
from memefuse.pipeline.stage import stage
from memefuse.report.page import render
from memefuse.report.run import Run

with stage():
    (REPORTS / "report.html").write_text(render(Run.read()), encoding="utf-8", errors="replace")
    print(f"open {REPORTS / 'report.html'}")
