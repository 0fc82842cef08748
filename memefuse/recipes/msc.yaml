# MSC on cached features of frozen encoders.
voters: [msc]
