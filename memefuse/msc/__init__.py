"""MSC: semi-supervised learning from modal and strategic complementarities.

Distributions are log-probabilities of (rows, groups, classes). Exclusive classes form one group; otherwise each label
is a group of two classes, no and yes. Labels are (rows, groups), with -1 for unknown.
"""
