"""Turn the user's layout into the content, the labels and the task."""

from memefuse.data.check import describe
from memefuse.data.prepare import prepare
from memefuse.data.tables import write_csv
from memefuse.params.sections import DataParams
from memefuse.pipeline.files import LABELS, PREPARED, REPORTS, TASK
from memefuse.pipeline.stage import planned, runtime, stage, write_json

with stage():
    prepared = prepare(DataParams(**planned("prepare")["data"]), runtime().workers)
    prepared.content.to_parquet(PREPARED)
    prepared.labels.to_parquet(LABELS)
    prepared.task.save(TASK)
    write_json(prepared.summary, REPORTS / "data.json")
    write_csv(prepared.issues, REPORTS / "data_issues.csv")
    print(describe(prepared.summary))
