model: cue
