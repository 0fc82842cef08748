"""Gather all that a prediction needs into one folder."""

from memefuse.bundle import Manifest, write_bundle
from memefuse.pipeline.files import BUNDLE, POLICY, VOTERS
from memefuse.pipeline.stage import planned, stage

with stage():
    write_bundle(BUNDLE, Manifest(**planned("bundle")), VOTERS, POLICY)
