"""Learn calibration, weights and thresholds from held-out rows, and fuse the voters' scores."""

from dataclasses import replace

from memefuse.decide.calibration import aligned_to_dev
from memefuse.decide.policy import fit_policy
from memefuse.params.sections import DecisionParams, FusionParams
from memefuse.pipeline.files import POLICY
from memefuse.pipeline.results import Labels, read_ballots, write_fused
from memefuse.pipeline.stage import planned, stage

with stage():
    settings, labels = planned("fuse"), Labels.read()
    ballots = read_ballots(settings["voters"].items(), labels.ids)
    # Extra sources have their own class balance, so they place no threshold.
    dev = (labels.split == "dev") & settings["learns_from_dev"]
    truth = labels.of(dev | ((labels.split == "train") & (labels.source == "main")))
    ranked = labels.split == next((name for name in ("test", "dev") if name in labels.split), "train")
    fusion, decision = FusionParams(**settings["fusion"]), DecisionParams(**settings["decision"])
    if fusion.calibrate and not labels.task.exclusive:
        ballots = [replace(ballot, scores=aligned_to_dev(ballot.scores, truth, dev)) for ballot in ballots]
    policy = fit_policy(labels.task, ballots, truth, ranked, fusion, decision)
    policy.save(POLICY)
    write_fused(policy.fuse(ballots), labels.ids)
