"""Write the metrics, the predictions, MAMI's answer file and the plots' tables."""

import numpy as np
import pandas as pd

from memefuse import advice, evaluation
from memefuse.data.tables import write_csv
from memefuse.decide.answers import answers
from memefuse.decide.policy import Policy
from memefuse.pipeline.arrays import read_arrays
from memefuse.pipeline.files import CONTENT, DECISIONS, POLICY, REPORTS, VOTERS
from memefuse.pipeline.results import Labels, read_ballots, read_fused
from memefuse.pipeline.stage import fresh, planned, read_json, stage, write_json
from memefuse.submission import write_answer

with stage():
    voters, labels, policy = planned("fuse")["voters"], Labels.read(), Policy.load(POLICY)
    task, truth, fused = labels.task, labels.truth, read_fused(labels.ids)
    decided, rule = read_arrays(DECISIONS, labels.ids).values()

    splits = evaluation.scored_splits(labels.split, labels.source, fused)
    content = pd.read_parquet(CONTENT)
    learned = np.isin(labels.split, ["train", *["dev"] * planned("evaluate")["refit"]]) & (content.image_hash != "")
    if (seen := splits["test"] & content.image_hash.isin(content.image_hash[learned]).to_numpy()).any():
        splits["test_unseen"] = splits["test"] & ~seen
    metrics = evaluation.metrics(task, evaluation.ladder(policy, list(voters), fused, decided), truth, splits)
    write_json(metrics, REPORTS / "metrics.json")

    table = answers(policy, read_ballots(voters.items(), labels.ids), fused, decided, rule)
    table = pd.DataFrame({"id": labels.ids, "split": labels.split}).join(table)
    write_csv(table[labels.split != "train"], REPORTS / "predictions.csv")
    submitted = splits["test"] & bool(task.subtypes)
    write_answer(REPORTS / "answer.txt", np.array(labels.ids)[submitted].tolist(), decided[submitted])
    errors = advice.label_errors(task, content, labels.of(labels.split != "test"), fused.scores)
    write_csv(errors, REPORTS / "label_errors.csv")
    wanted = advice.worth_labelling(policy, content, labels.split == "unlabelled", fused.scores)
    write_csv(wanted, REPORTS / "worth_labelling.csv")

    name, rows = evaluation.reported_split(splits, truth)
    plots = REPORTS / "plots"
    write_csv(evaluation.confusion_table(task, truth[rows], decided[rows]), fresh(plots / "confusion.csv"))
    write_csv(evaluation.precision_recall_table(task, truth[rows], fused.scores[rows]), plots / "precision_recall.csv")
    (plots / "curves").mkdir()
    for voter in voters:
        curves = pd.DataFrame(read_json(VOTERS / voter / "curves.json"))
        for figure in curves.columns[1:]:
            if len(curve := curves[["step", figure]].dropna().set_axis(["step", "value"], axis=1)):
                write_csv(curve, plots / "curves" / f"{voter}_{figure}.csv")
    print(name, {key: value and round(value, 3) for key, value in metrics[name].items()})
